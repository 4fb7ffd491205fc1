"""What the light install lacks is refused with the command that adds it."""

import re
from importlib import metadata, util

from fairexplain.errors import FairexplainError

NETWORKS = ("torch", "transformers", "tokenizers", "peft", "accelerate", "captum")
DASHBOARD = ("streamlit", "altair", *NETWORKS)


def require(work: str, modules: tuple[str, ...] = NETWORKS) -> None:
    """Imports none of them."""
    if lacking := [name for name in modules if util.find_spec(name) is None]:
        absent = [each for each in metadata.requires("fairexplain") or () if not _is_installed(each)]
        packages = " ".join(f'"{each}"' for each in absent or lacking)
        raise FairexplainError(
            f"{work} needs {lacking[0]}, which the light install lacks. To complete the install, run:\n"
            f"pip install {packages}"
        )


def _is_installed(requirement: str) -> bool:
    return any(metadata.distributions(name=re.split(r"[^\w.-]", requirement)[0]))
