"""Finding a checkpoint's files: in a folder, on the hub, or in the hub's cache when it does not answer."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url, is_offline_mode, scan_cache_dir
from huggingface_hub.errors import CacheNotFound, GatedRepoError, RemoteEntryNotFoundError, RepositoryNotFoundError
from transformers.utils import cached_file

from fairexplain.errors import FairexplainError
from fairexplain.files import cause

CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"
_LONGEST_WAIT_SECONDS = 15

# Otherwise, loading a .bin checkpoint by name asks a service to open a pull request on its owner's repository.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


@dataclass(frozen=True)
class Location:
    name: str
    revision: str | None = None  # None for a folder
    cached_only: bool = False

    @property
    def options(self) -> dict[str, Any]:
        """For `from_pretrained`."""
        return {"revision": self.revision, "local_files_only": self.cached_only, "trust_remote_code": False}

    def file(self, *names: str) -> Path | None:
        """The first of these files that the checkpoint has."""
        options = self.options | {"_raise_exceptions_for_missing_entries": False}
        return next((Path(found) for name in names if (found := cached_file(self.name, name, **options))), None)


def is_folder(name: str) -> bool:
    return bool(name) and Path(name).expanduser().is_dir()


def locate(name: str, revision: str | None = None) -> Location:
    """A hub name comes back pinned to a commit, so that all its files are of one version."""
    if is_folder(name):
        return Location(str(Path(name).expanduser()))
    obstacle = _obstacle(hf_hub_url(name, CONFIG, revision=revision))
    location = Location(name, revision, cached_only=bool(obstacle))
    if config := location.file(CONFIG, ADAPTER_CONFIG):
        return replace(location, revision=config.parent.name)
    if obstacle and not revision and (commit := _newest_cached(name)):
        return Location(name, commit, cached_only=True)
    reason = f"{obstacle}, and no copy is cached" if obstacle else f"it has no {CONFIG}"
    raise FairexplainError(f"Could not load {name}: {reason}.")


def _newest_cached(name: str) -> str | None:
    """A model that was fetched at a pinned revision is cached under no branch."""
    with suppress(CacheNotFound):
        revisions = (
            each
            for repo in scan_cache_dir(constants.HF_HUB_CACHE).repos
            if repo.repo_id == name
            for each in repo.revisions
        )
        whole = [each for each in revisions if {file.file_name for file in each.files} & {CONFIG, ADAPTER_CONFIG}]
        return max(whole, key=lambda each: each.last_modified).commit_hash if whole else None
    return None


def _obstacle(url: str) -> str | None:
    """Why the hub will not serve a model. This asks once, where a download would retry for minutes."""
    if is_offline_mode():
        return "HF_HUB_OFFLINE is set"
    try:
        get_hf_file_metadata(url, timeout=min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS))
    except RemoteEntryNotFoundError:
        return None  # an adapter has no such file
    except GatedRepoError:
        return "it is gated (accept its terms on the hub, then run `hf auth login`)"
    except RepositoryNotFoundError:
        return "it is neither a folder nor a model on the hub (a private one needs `hf auth login`)"
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        return f"the hub did not serve it ({cause(error)})"
    return None
