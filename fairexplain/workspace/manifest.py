"""The records that a study keeps as JSON. docs/format.md describes them."""

from typing import Any, Literal

from pydantic import Field

from fairexplain.audit.rates import ERROR_OF
from fairexplain.audit.targets import DEFAULT_GAP, GapKind
from fairexplain.audit.titles import Titles
from fairexplain.data.groups import Attributes, Relation, one_attribute
from fairexplain.data.labelling import Labelling
from fairexplain.data.languages.language import ENGLISH, Codes
from fairexplain.data.splits import PAPER_SHARES, Shares
from fairexplain.fixes.ladders import DEFAULT_BUDGET, Aim, Fix, Limits
from fairexplain.fixes.mitigations.settings import Settings
from fairexplain.models.outputs import Scale
from fairexplain.records import FORMAT, Digest, Note, Record

DEFAULT_BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
UNTRAINED = "untrained"
MEND = "mend"
CORRECT = "correct"


class Source(Record):
    """Pretrained weights: a model on the hub, or a copy under the study's bases/ folder."""

    name: str = Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")
    revision: str | None = None
    copy_id: Digest | None = None


class Goal(Record):
    """Of a mend or a correction."""

    gap: GapKind
    budget: float = DEFAULT_BUDGET
    point: int | None = Field(default=None, ge=0)  # a step of the ladder; without one, the limits choose
    fix: Fix = "mend"
    max_trade: float | None = None  # with one it levels up the error behind the gap; without, it narrows the gap
    max_group_harm: float | None = None

    @property
    def aim(self) -> Aim:
        return self.gap if self.max_trade is None else ERROR_OF[self.gap]

    @property
    def limits(self) -> Limits:
        return Limits.given(self.budget, self.max_trade, self.max_group_harm)


class Mended(Record):
    goal: Goal
    ladder: str = ""  # the id of that which it is a step of
    held_out: tuple[str, ...] = ()  # the cues that the fit never saw
    is_better: bool
    summary: tuple[Note, ...]


class Variant(Record):
    """How a recipe makes a model whose name is not its method."""

    method: str
    start: str
    settings: dict[str, Any] = Field(default_factory=dict)  # changes to the recipe's
    goal: Goal | None = None
    sweep_lambdas: tuple[float, ...] = ()  # in place of the recipe's, for a sweep of its method


class Recipe(Record):
    """What building a study trains and measures."""

    settings: Settings = Settings()
    helper: bool = True  # a study without one is an audit that was kept
    models: tuple[str, ...] = ("vanilla",)
    variants: dict[str, Variant] = Field(default_factory=dict)
    sweep_lambdas: tuple[float, ...] = ()
    sweep_methods: tuple[str, ...] = ("ibm",)
    faithfulness_rows: int = 0

    @property
    def sweeps(self) -> dict[str, tuple[float, ...]]:
        """The values of λ, by method."""
        own = {each.method: each.sweep_lambdas for each in self.variants.values() if each.sweep_lambdas}
        return dict.fromkeys(self.sweep_methods if self.sweep_lambdas else (), self.sweep_lambdas) | own

    def settings_for(self, method: str) -> Settings:
        """A variant that is named as its method holds what works for that method."""
        return self.settings.changed(**self.variants[method].settings) if method in self.variants else self.settings


class Manifest(Record):
    format: int = FORMAT
    title: str
    titles: Titles = Titles()
    description: str = ""
    credit: str = ""
    caveat: str = ""  # stands beside any word of the data
    warnings: tuple[Note, ...] = ()  # from reading the table
    synthetic: bool = False
    may_offend: bool = True
    labelling: Labelling
    groups: tuple[str, ...]  # of the first attribute, which the helper predicts
    attributes: Attributes = ()
    relation: Relation | None = None  # of its groups to their texts, where it lists no attributes
    languages: Codes = (ENGLISH,)
    gap: GapKind = DEFAULT_GAP
    decision_threshold: float | dict[str, float] | None = None
    shares: Shares = PAPER_SHARES
    group_shares: Shares | None = None  # for the rows with a group, where those are few
    backbone: Source
    data_id: Digest | None = None  # of rows.parquet; a bundled study has none until it is built
    recipe: Recipe = Recipe()
    examples: tuple[str, ...] = ()
    cut_share: float | None = None  # of texts, by the recipe's token limit

    @property
    def all_attributes(self) -> Attributes:
        return self.attributes or one_attribute(self.groups, self.relation)


class ModelRecord(Record):
    format: int = FORMAT
    id: Digest  # results are keyed by this, so they survive a change of name
    method: str
    kind: Literal["adapter", "full", "pretrained", "function", "scores", "correction"]
    base: Source
    labels: tuple[str, ...]
    label_map: dict[str, str] | None = None  # a brought model's outputs to the study's labels
    scale: Scale | None = None  # of a function's scores, if they are no probabilities
    target: str | None = None  # that it was trained or mended for, where the study has several
    paired_on_helper: bool = False  # its pairing deleted the helper's top word, and not a cue
    checksum: Digest | None = None  # of the weights in its folder
    start_id: Digest | None = None
    settings: Settings | None = None
    mended: Mended | None = None
    steps: int = 0
    chosen_step: int = 0
    created: float = 0

    @property
    def guesses_group(self) -> bool:
        return bool(self.mended and any(each.kind == "guesses_group" for each in self.mended.summary))

    @property
    def is_network(self) -> bool:
        return self.kind in ("adapter", "full", "pretrained")
