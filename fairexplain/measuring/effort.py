"""How much is measured beyond what a verdict needs. Verdicts and rates are the same at every effort."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effort:
    full_sample_from: int | None  # the rows from which the slow explainers get their whole sample; None skips them
    sparing: bool = False  # a network meets few deletions of the cues that it does not lean on
    skipped_edits: tuple[str, ...] = ()


FOR_A_STUDY = Effort(full_sample_from=1000)  # measured once, and then read cue by cue
FOR_A_REPORT = Effort(full_sample_from=4000, sparing=True)
FOR_A_SUMMARY = Effort(full_sample_from=None, sparing=True, skipped_edits=("identity", "top"))
