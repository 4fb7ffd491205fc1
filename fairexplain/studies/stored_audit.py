"""A study's audit from its stored results, with no model loaded."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from fairexplain.data.identity import IdentityTerms
from fairexplain.errors import FairexplainError
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.measurements import Measurement
from fairexplain.metrics.outcomes import GapKind, Truth
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.mitigations.registry import UNMITIGATED, known_mitigations
from fairexplain.studies.manifest import UNTRAINED, Source
from fairexplain.studies.results import load_measurement
from fairexplain.studies.study import StoredModel, Study


def stored_audit(study: Study, names: Sequence[str] = (), gap: GapKind | None = None) -> Audit:
    """Of the named models, or of all, on the test rows that every model of the study was measured on."""
    notes = list(study.problems)

    def load(name: str, model_id: str) -> Measurement | None:
        try:
            if not (measurement := load_measurement(study, model_id)):
                notes.append(f"{name} has not been measured yet.")
            return measurement
        except FairexplainError as error:
            notes.append(f"The results of {name} can't be read: {error}")
            return None

    loaded = {model.name: load(model.name, model.record.id) for model in study.models.values()}
    measured = {name: measurement for name, measurement in loaded.items() if measurement}
    shown = [model.name for model in study.chosen(names)] if names else list(measured)
    if not shown or not measured.keys() >= set(shown):
        raise FairexplainError(f"{study.name} has no results to show yet. {' '.join(notes)}".strip())
    helper, untrained = load("The helper", study.helper.record.id), load("The untrained reference", UNTRAINED)
    index = reduce(pd.Index.intersection, (each.rows.index for each in [*measured.values(), helper, untrained] if each))
    if (total := (study.rows["split"] == "test").sum()) > len(index):
        notes.append(f"Models are compared on the {len(index):,} of {total:,} test rows that all were measured on.")

    manifest = study.manifest
    truth = Truth(study.rows.loc[index], manifest.labels, manifest.positive, manifest.groups)
    return Audit(
        study.title,
        truth,
        gap or manifest.gap,
        scorecards(study, {name: each.on(index) for name, each in measured.items()}, truth, gap or manifest.gap),
        helper_guesses=np.array(manifest.groups)[helper.on(index).predictions] if helper else None,
        untrained=untrained.on(index) if untrained else None,
        notes=tuple(notes),
        may_offend=manifest.may_offend,
        provenance=provenance(study, shown, f"{len(index):,} test rows of {len(study.rows):,}"),
    ).showing(shown)


def scorecards(study: Study, measured: Mapping[str, Measurement], truth: Truth, gap: GapKind) -> list[Scorecard]:
    terms, records = IdentityTerms(truth.groups).terms, {name: study.model(name).record for name in measured}
    return [
        Scorecard(
            name,
            measured[name],
            truth,
            gap,
            mitigated=record.method not in UNMITIGATED,
            start=study.name_of(record.start_id),
            identity_terms=terms,
            exempt=record.settings.exempt_words if record.settings else (),
        )
        for name, record in records.items()
    ]


def provenance(study: Study, names: Sequence[str], data: str) -> dict[str, str]:
    manifest = study.manifest
    facts = {
        "Data": f"{data}. {manifest.credit}".strip(),
        "Split": "{}% training, {}% validation, {}% test, by a hash of each text".format(*manifest.shares),
        "Backbone": _source(manifest.backbone),
        "Token limit": f"{manifest.recipe.settings.max_tokens}"
        + (f", which cuts {manifest.cut_share:.0%} of the texts" if manifest.cut_share is not None else ""),
    }
    return facts | {f"Model {model.name}": describe(study, model) for model in [study.helper, *study.chosen(names)]}


def describe(study: Study, model: StoredModel) -> str:
    record, settings = model.record, model.record.settings
    if not settings:
        return f"brought as it is: {_source(record.base)}"
    start = f"from {study.name_of(record.start_id) or 'a deleted model'}" if record.start_id else "from the backbone"
    used = filter(None, (each.summary(settings) for each in known_mitigations(record.method).values()))
    kind = "LoRA" if record.kind == "adapter" else "full fine-tuning"
    return ", ".join([f"{record.method} {start}", kind, *used, f"{record.steps} steps", f"seed {settings.seed}"])


def _source(source: Source) -> str:
    return source.name + (f" at {source.revision[:10]}" if source.revision else "")
