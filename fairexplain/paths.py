"""Where the product's own files and its users' files are."""

import os
from pathlib import Path

import platformdirs


def app_root() -> Path:
    """The folder with app.py, pages/ and assets/: inside the package once installed, else the checkout."""
    package = Path(__file__).resolve().parent
    return package / "_app" if (package / "_app").is_dir() else package.parent


def workspace_root() -> Path:
    home = os.environ.get("FAIREXPLAIN_HOME") or platformdirs.user_data_dir("fairexplain")
    return Path(home).expanduser().resolve()
