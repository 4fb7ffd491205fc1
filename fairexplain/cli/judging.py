"""`cues`."""

from typing import Annotated, Any

import typer

from fairexplain import commands
from fairexplain.cli import options
from fairexplain.cli.options import show, show_json, warn
from fairexplain.report import documents
from fairexplain.report.cues import cue_table, cues_headline, idle_rulings, ruling_reach
from fairexplain.workspace.audits import stored_audit
from fairexplain.workspace.catalog import open_study

app = typer.Typer()

Terms = list[str] | None


def _term(meaning: str) -> Any:
    return typer.Option(help=f"{meaning} Repeat for more.")


@app.command()
def cues(
    study: options.Study,
    model: Annotated[str | None, typer.Option(help="Whose pushes to show; else the first model's.")] = None,
    add: Annotated[Terms, _term("A word or phrase to test too.")] = None,
    group: Annotated[str | None, typer.Option(help="The group of the added cues, if the data can't say.")] = None,
    direct: Annotated[Terms, _term("A cue that names a group.")] = None,
    indirect: Annotated[Terms, _term("A cue that does not.")] = None,
    evidence: Annotated[Terms, _term("A cue that is fair evidence for the label.")] = None,
    not_evidence: Annotated[Terms, _term("A cue that is not.")] = None,
    forget: Annotated[Terms, _term("A cue to leave to the data again.")] = None,
    target: options.Target = None,
    as_json: options.Json = False,
) -> None:
    """List a study's cues, add your own, or overrule how one was judged."""
    warn(commands.unknown_terms(open_study(study), add or ()))
    request = commands.judge_cues(
        open_study(study),
        add=dict.fromkeys(add or (), group),
        forget=forget or (),
        direct=dict.fromkeys(direct or (), True) | dict.fromkeys(indirect or (), False),
        evidence=dict.fromkeys(evidence or (), True) | dict.fromkeys(not_evidence or (), False),
    )
    if request:
        with options.working() as progress:
            commands.run(request, background=False, progress=progress)
    audit = stored_audit(open_study(study).about(target), [model] if model else ())
    shown = audit.models[0]
    ruled = [*(direct or ()), *(indirect or ()), *(evidence or ()), *(not_evidence or ())]
    warn(
        [
            *idle_rulings(shown, ruled),
            *ruling_reach(shown, [*(direct or ()), *(evidence or ())]),
        ]
    )
    if as_json:
        show_json([documents.cue(word, audit.target.label) for word in shown.reliance.words])
    else:
        warn(["These words are from the data, and may be abusive."] * audit.may_offend)
        show(
            cues_headline(audit, shown),
            cue_table(shown.reliance.words, audit.target).rich(),
            audit.caveat,
        )
