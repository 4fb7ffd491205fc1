"""Every kind of output."""

from fairexplain.metrics.outputs import exclusive, hard, independent

OUTPUT_KINDS = {
    each.name: each
    for each in (
        exclusive.KIND,
        independent.KIND,
        hard.KIND,
        hard.ANY_NUMBER,
    )
}
