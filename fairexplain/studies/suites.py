"""A study's suite, and the user's judgements of its cues."""

from collections.abc import Callable

from filelock import FileLock

from fairexplain.cues.suite import Judgements, Suite
from fairexplain.studies import files, results
from fairexplain.studies.study import JUDGEMENTS_FILE, Study
from fairexplain.studies.workspace import writing

_NAME, _KIND = "suite", "cues.json"


def load_suite(study: Study) -> Suite | None:
    """As the data gave it. A study has none until it is measured."""
    path = results.find(study, _NAME, _KIND)
    return files.read_record(path, Suite) if path else None


def save_suite(study: Study, suite: Suite) -> None:
    files.write_record(study.output / results.key(study, _NAME, _KIND), suite, indent=None)


def load_judgements(study: Study) -> Judgements:
    paths = study.find(JUDGEMENTS_FILE)
    return files.read_record(paths[-1], Judgements) if paths else Judgements()


def change_judgements(study: Study, change: Callable[[Judgements], Judgements]) -> None:
    with writing():
        study.output.mkdir(parents=True, exist_ok=True)
        with FileLock(study.output / ".judgements.lock"):  # two people's changes at once are both kept
            files.write_record(study.output / JUDGEMENTS_FILE, change(load_judgements(study)))


def judged_suite(study: Study) -> Suite | None:
    """What every page, the report, the gate and training go by."""
    suite = load_suite(study)
    return suite.judged(load_judgements(study)) if suite else None
