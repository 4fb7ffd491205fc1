"""`cues`."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from fairexplain import api
from fairexplain.api.judging import unknown_terms
from fairexplain.api.options import Option, refuse_unused
from fairexplain.cli.console import call, show, show_json, warn
from fairexplain.cli.flags import Json, command
from fairexplain.errors import FairexplainError
from fairexplain.report import documents
from fairexplain.report.cues import cue_table, cues_headline, idle_rulings, ruling_reach
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study

app = typer.Typer()


@command(app, api.judge)
def cues(
    model: Annotated[str | None, Option("Whose pushes to show; else the first model's.")] = None,
    group: Annotated[str | None, Option("The group of the added cues, if the data can't say.")] = None,
    indirect: Annotated[list[str] | None, Option("A cue that names no group. Repeat for more.")] = None,
    not_evidence: Annotated[list[str] | None, Option("A cue that is no fair evidence. Repeat for more.")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """List a study's cues, add your own, or overrule how one was judged."""
    study, added = options["study"], options.get("add", ())
    if not added:
        refuse_unused("it is the group of the cues that --add gives", group=group)
    direct = rulings(options.get("direct"), indirect, "--direct and --indirect")
    evidence = rulings(options.get("evidence"), not_evidence, "--evidence and --not-evidence")
    warn(unknown_terms(open_study(study), added))
    call(api.judge, options | {"add": dict.fromkeys(added, group), "direct": direct, "evidence": evidence})
    audit = stored_audit(open_study(study).about(options.get("target")), [model] if model else ())
    shown = audit.models[0]
    warn(idle_rulings(shown, [*direct, *evidence]))
    warn(ruling_reach(shown, [*options.get("direct", ()), *options.get("evidence", ())]))
    if as_json:
        show_json([documents.cue(word, audit.target.label) for word in shown.reliance.words])
    else:
        if audit.may_offend:
            warn(["These words are from the data, and may be abusive."])
        show(
            cues_headline(audit, shown),
            cue_table(shown.reliance.words, audit.target).rich(),
            audit.caveat,
        )


def rulings(yes: Iterable[Any] | None, no: Iterable[Any] | None, flags: str) -> dict[Any, bool]:
    """From a flag and its opposite."""
    affirmed, denied = dict.fromkeys(yes or (), True), dict.fromkeys(no or (), False)
    if both := affirmed.keys() & denied.keys():
        raise FairexplainError(f"{min(both)!r} is given to both {flags}.")
    return affirmed | denied
