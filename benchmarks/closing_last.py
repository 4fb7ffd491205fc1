"""The other way to the paper's headline: IBM first, and then the gap closed in the last layer alone.

Usage: python -m benchmarks.closing_last. It needs FAIREXPLAIN_DATA, and reads validation rows only.
"""

import torch

from benchmarks import paper, records
from fairexplain.audit.rates import GroupRates
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.mending import Mender
from fairexplain.workspace.study import StoredStudy


def frontier(study: StoredStudy) -> list[tuple[float, float]]:
    """The accuracy and the gap at each step of the ladder that `mend --from ibm --gap` climbs."""
    kind = study.manifest.gap
    mending = Mender(study, study.model("ibm")).mending(kind, cues=False)
    _, changes = mending.trace(kind, int((study.rows["split"] == "test").sum()))
    target = mending.validation_target
    answers = (target.decide(mending.refit.shares(mending.validation, torch.tensor(each))) for each in changes)
    return [
        (round(target.accuracy(each).value, 4), round(GroupRates(target, each).gap(kind).value, 4)) for each in answers
    ]


if __name__ == "__main__":
    for name in paper.MAIN:
        records.add("closing_last", name, frontier(open_study(name)))
