"""What the CLI, the API and the dashboard all do. Torch is imported only on the paths that run a network."""

from fairexplain.commands.asking_why import why
from fairexplain.commands.correcting import correct, load_fix, save_fix
from fairexplain.commands.inspecting import Subject, audit, explain, gate, probe
from fairexplain.commands.judging import judge_cues, mark_labels, unknown_terms
from fairexplain.commands.making import create, plan, run
from fairexplain.commands.managing import delete, export, rename
from fairexplain.commands.rebalancing import rebalance, rehearse
from fairexplain.commands.tables import TableOptions, table

__all__ = [
    "Subject",
    "TableOptions",
    "audit",
    "correct",
    "create",
    "delete",
    "explain",
    "export",
    "gate",
    "judge_cues",
    "load_fix",
    "mark_labels",
    "plan",
    "probe",
    "rebalance",
    "rehearse",
    "rename",
    "run",
    "save_fix",
    "table",
    "unknown_terms",
    "why",
]
