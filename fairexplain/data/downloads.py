"""Where publishers keep their files, and fetching them."""

from dataclasses import dataclass
from pathlib import Path

import requests
from huggingface_hub import hf_hub_download

from fairexplain.errors import FairexplainError


@dataclass(frozen=True)
class HubFile:
    """Fetched by the hub's own client, which retries, caches and sends the user's token."""

    dataset: str
    file: str
    revision: str | None = None

    def fetch(self) -> Path:
        try:
            return Path(hf_hub_download(self.dataset, self.file, repo_type="dataset", revision=self.revision))
        except Exception as error:  # the client's errors, its transport's and its storage's share no base
            raise FairexplainError(f"Could not download {self.dataset}: {_why(error)}.") from error


@dataclass(frozen=True)
class WebFile:
    url: str

    def save(self, target: Path) -> None:
        try:
            with requests.get(self.url, stream=True, timeout=30) as response, target.open("wb") as file:
                response.raise_for_status()
                file.writelines(response.iter_content(2**20))
        except requests.RequestException as error:
            raise FairexplainError(f"Could not download {self.url}: {_why(error)}.") from error


def _why(error: Exception) -> str:
    for each in (error, error.__cause__):
        if (response := getattr(each, "response", None)) is not None:
            return f"the server answered {response.status_code}"
    if isinstance(error, requests.exceptions.SSLError):
        return "the server's certificate was not accepted"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server could not be reached; check the network and any proxy"
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
