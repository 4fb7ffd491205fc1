"""The rows that an account of a gap rests on: all of them or, in a large log, a sample of each side."""

from dataclasses import replace

import numpy as np

from fairexplain.audit.rates import GAP_OF, Harm
from fairexplain.audit.targets import Target

MOST_ROWS = 20_000  # of each side, and of neither


def sampled_for(target: Target, harm: Harm) -> Target:
    """The target itself if it is small enough. The same rows always give the same sample, however they are sorted."""
    if len(target.rows) <= MOST_ROWS:
        return target
    own, other = (target.counted(GAP_OF[harm.error], name) for name in (harm.group, harm.against))
    strata = own + 2 * other
    steps = -(-np.bincount(strata, minlength=4) // MOST_ROWS)
    if steps.max() == 1:
        return target
    order = np.asarray(target.rows["hash"].argsort(kind="stable")) if "hash" in target.rows else np.arange(len(own))
    kept = np.sort(np.concatenate([order[strata[order] == at][::step] for at, step in enumerate(steps) if step]))
    rows = target.rows.iloc[kept]
    if steps[3]:  # rows of both sides are drawn at a rate of their own, which would tilt each
        rows = rows.assign(weight=target.weights[kept] * steps[strata[kept]])
    return replace(target, rows=rows)
