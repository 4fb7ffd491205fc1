"""The errors that users are meant to read."""


class FairexplainError(Exception):
    """Bad input or a missing resource. The message names the cause and, where there is one, the fix."""


class CancelledError(Exception):
    """Raised from a progress callback to stop the work that called it."""
