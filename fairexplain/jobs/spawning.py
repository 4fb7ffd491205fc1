"""Starting a job's process so that it outlives the one that queued it."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import psutil

from fairexplain.paths import workspace_root

# Windows has no sessions. A group of its own keeps Ctrl-C from it, and a hidden console outlasts the user's.
_CREATE_NEW_PROCESS_GROUP, _CREATE_NO_WINDOW = 0x200, 0x8000000


def spawn_worker(job_folder: Path) -> int:
    detached: dict[str, Any] = (
        {"creationflags": _CREATE_NEW_PROCESS_GROUP | _CREATE_NO_WINDOW}
        if psutil.WINDOWS
        else {"start_new_session": True}
    )
    with (job_folder / "log.txt").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "fairexplain.building.worker", job_folder.name],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | {"FAIREXPLAIN_HOME": str(workspace_root())},
            **detached,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would linger as a zombie
    return process.pid
