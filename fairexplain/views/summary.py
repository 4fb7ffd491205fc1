"""An audit in Markdown, for a pull request. It quotes no text of the data, since many can read it there."""

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.gate import Gate
from fairexplain.views import grids, harm_words, notes, rate_tables, version_tables
from fairexplain.views.failures import failures
from fairexplain.views.markup import render
from fairexplain.wording import listed


def summary(audit: Audit, gate: Gate) -> str:
    def part(each: Audit) -> dict[str, object]:
        newest = each.models[-1]
        compared = [(model.name, *found) for model in each.models if (found := gate.versions(each, model))]
        return {
            "heading": each.target.name * bool(audit.targets[1:]),
            "worst_off": harm_words.headline(newest),
            "versions": [
                (
                    version_tables.headline(old, new, shifts),
                    version_tables.shifts_table(shifts).markdown(),
                )
                for new, old, shifts in compared
            ],
            "rates": rate_tables.rates_table(newest, brief=True).markdown(),
        }

    failed = failures(gate, audit, examples=False)
    return render(
        "summary.md",
        models=listed([model.name for model in audit.models]),
        status=("failed" if failed else "passed") * gate.is_set,
        failures=failed,
        parts=list(map(part, grids.worst_first(audit, audit.models[-1].name))),
        warnings=notes.each_worded(audit.warnings),
    )
