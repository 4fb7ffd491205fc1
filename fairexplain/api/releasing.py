"""Each group's errors across releases, from their audits."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from fairexplain import files
from fairexplain.api import options
from fairexplain.api.options import Option, listed, optional_name
from fairexplain.api.results import AuditResult
from fairexplain.audit.releases import Release, across, of_saved
from fairexplain.audit.timelines import Timeline
from fairexplain.errors import FairexplainError
from fairexplain.report.drift import drift_headline, releases_document, timeline_table
from fairexplain.report.markup import stylesheet


@dataclass(frozen=True)
class ReleasesResult:
    timeline: Timeline

    def to_dict(self) -> dict[str, Any]:
        """What `fairexplain releases --json` prints."""
        return releases_document(self.timeline)

    def to_html(self) -> str:
        """The chart and its figures, as one file that opens offline."""
        from fairexplain.report.log_reports import releases_report  # Plotly is slow to import

        return releases_report(self.timeline)

    def __repr__(self) -> str:
        return f"ReleasesResult({drift_headline(self.timeline)!r})"

    def _repr_html_(self) -> str:
        tables = "".join(timeline_table(self.timeline, rate).html() for rate in self.timeline.rates[:1])
        return f"<style>{stylesheet('views')}</style><p>{escape(drift_headline(self.timeline))}</p>{tables}"


def releases(
    audits: Annotated[
        Any, Option("What `audit --json` printed, oldest first.", list[Path], positional=True, is_input=True)
    ],
    *,
    target: options.Target = None,
) -> ReleasesResult:
    """Each group's errors from release to release, and which of them have drifted.

    `audits` are results, their dicts or their JSON files, oldest first: a list, or a dict by each release's name.
    """
    if isinstance(audits, Mapping) and "models" not in audits:
        named = [(str(name), each) for name, each in audits.items()]
    else:
        given = [audits] if isinstance(audits, Mapping) else listed(audits)
        named = list(zip(_names(given), given, strict=True))
    found: list[Release] = []
    for name, each in named:
        found += read_release(name, each, found[0].target if found else optional_name(target))
    return ReleasesResult(across(found))


def read_release(name: str, audit: Any, target: str | None) -> list[Release]:
    """`audit` is a result, its dict, its JSON file, or that file's bytes."""
    if isinstance(audit, AuditResult):
        audit = audit.to_dict()
    elif isinstance(audit, str | PathLike | bytes):
        try:
            audit = json.loads(audit if isinstance(audit, bytes) else Path(audit).expanduser().read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise FairexplainError(f"The audit {name} can't be read as JSON: {files.cause(error)}.") from error
    return of_saved(name, audit, target)


def _names(audits: list[Any]) -> list[str]:
    """A file goes by its name or, where all have the same one, by its folder's."""
    paths = {at: Path(each).absolute() for at, each in enumerate(audits) if isinstance(each, str | PathLike)}
    by_folder = len({path.stem for path in paths.values()}) == 1 < len({path.parent for path in paths.values()})
    names = {at: path.parent.name if by_folder else path.stem for at, path in paths.items()}
    return [names.get(at, f"release {at + 1}") for at in range(len(audits))]
