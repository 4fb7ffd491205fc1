"""The records that a study keeps as JSON. docs/format.md describes them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fairexplain import limits
from fairexplain.data.splits import PAPER_SHARES, Shares
from fairexplain.errors import FairexplainError
from fairexplain.metrics.outcomes import DEFAULT_GAP, GapKind

FORMAT = 1
DEFAULT_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
HELPER_WORD_DROPOUT = 0.15  # for new studies
HELPER = "helper"
UNTRAINED = "untrained"

Weight = Annotated[float, Field(ge=0, le=limits.MAX_LAMBDA)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def changed(self, **changes: Any) -> Self:
        """A checked copy. A change of None leaves that field as it is."""
        given = {field: value for field, value in changes.items() if value is not None}
        if unknown := given.keys() - type(self).model_fields.keys():
            raise FairexplainError(f"There is no setting named {', '.join(sorted(unknown))}.")
        try:
            return self.model_validate(dict(self) | given)
        except ValidationError as error:
            raise FairexplainError(f"Bad setting: {first_problem(error)}.") from error


class Source(Record):
    """Pretrained weights: a model on the hub, or a copy under the study's bases/ folder."""

    name: str = Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")
    revision: str | None = None
    copy_id: Digest | None = None


class Settings(Record):
    """Everything that shapes one training run. A study's recipe gives the defaults."""

    full_fine_tuning: bool = False
    max_tokens: int = Field(default=128, ge=8)
    batch_size: int = Field(default=16, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    epochs: float = Field(default=2, gt=0)
    learning_rate: float = Field(default=2e-3, gt=0)
    helper_word_dropout: float = Field(default=0, ge=0, lt=1)
    # These apply to runs that start from a trained model. With 0 steps, those too last `epochs`.
    steps: int = Field(default=100, ge=0)
    retrain_learning_rate: float = Field(default=1e-3, gt=0)
    ibm_lambda: Weight = 5
    ibm_form: Literal["rows", "scores"] = "rows"
    adversary_weight: Weight = 1
    adversary_goal: Literal["demographic_parity", "equal_opportunity"] = "demographic_parity"
    cbe_gamma: Weight = 1
    cbe_tau: float = Field(default=0.5, ge=0, lt=1)
    pairing_weight: Weight = 1
    exempt_words: tuple[str, ...] = ()


class Recipe(Record):
    """What building a study trains and measures."""

    settings: Settings = Settings()
    models: tuple[str, ...] = ("vanilla",)
    sweep_lambdas: tuple[float, ...] = ()
    sweep_methods: tuple[str, ...] = ("ibm",)
    faithfulness_rows: int = 0


class Manifest(Record):
    format: int = FORMAT
    title: str
    description: str = ""
    credit: str = ""
    synthetic: bool = False
    may_offend: bool = True
    labels: tuple[str, ...]
    positive: str
    groups: tuple[str, ...]
    gap: GapKind = DEFAULT_GAP
    shares: Shares = PAPER_SHARES
    backbone: Source
    data_id: Digest | None = None  # of rows.parquet; a bundled study has none until it is built
    recipe: Recipe = Recipe()
    examples: tuple[str, ...] = ()
    cut_share: float | None = None  # of texts, by the recipe's token limit


class ModelRecord(Record):
    format: int = FORMAT
    id: Digest  # results are keyed by this, so they survive a change of name
    method: str
    kind: Literal["adapter", "full", "pretrained"]
    base: Source
    labels: tuple[str, ...]
    label_map: dict[str, str] | None = None  # a brought model's outputs to the study's labels
    checksum: Digest | None = None  # of the weights in its folder
    start_id: Digest | None = None
    settings: Settings | None = None
    steps: int = 0
    chosen_step: int = 0
    created: float = 0


def preset_settings(name: str | None) -> dict[str, Any]:
    """The paper's appendix A.1, which gives reviews larger batches and a longer limit."""
    sizes = {"paper": {"batch_size": 32, "max_tokens": 128}, "paper-reviews": {"batch_size": 40, "max_tokens": 256}}
    if name is None:
        return {}
    if name.lower() not in sizes:
        raise FairexplainError(f"{name!r} is not a preset. Use {' or '.join(sizes)}.")
    rates = {"learning_rate": 1e-5, "retrain_learning_rate": 1e-5}
    return {"full_fine_tuning": True, "epochs": 5, "steps": 0, **rates, **sizes[name.lower()]}


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
