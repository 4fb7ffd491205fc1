"""How much is measured beyond what a verdict needs. Rates and pushes are the same at every effort."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effort:
    full_sample_from: int | None  # the rows from which the slow explainers get their whole sample; None skips them
    errors_examined: int  # wrong texts of a network, which the accounts of its gaps share
    sparing: bool = False  # a network meets few deletions of the cues that it does not lean on
    skipped_edits: tuple[str, ...] = ()
    tests_cues: bool = True


FOR_A_STUDY = Effort(full_sample_from=1000, errors_examined=400)  # measured once, and then read cue by cue
FOR_A_REPORT = Effort(full_sample_from=4000, errors_examined=100, sparing=True)
FOR_A_SUMMARY = Effort(full_sample_from=None, errors_examined=100, sparing=True, skipped_edits=("identity", "top"))
FOR_AN_ACCOUNT = Effort(full_sample_from=None, errors_examined=2000, tests_cues=False)
FOR_A_FUNCTION = 400  # the fewest wrong texts that are examined of a model that is no network
FOR_ONE_GAP = 50  # with fewer wrong texts, chance words lead an account
