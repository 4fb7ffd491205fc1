"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class FairexplainError(Exception):
    """Bad input or a missing resource. The message names the cause and, where there is one, the fix."""


class CancelledError(Exception):
    """Raised from a progress callback to stop the work that called it."""


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Says what a refusal is about."""
    try:
        yield
    except FairexplainError as error:
        raise FairexplainError(f"{subject}: {error}") from error


class FairexplainWarning(UserWarning):
    """A doubt about a result that is returned all the same."""
