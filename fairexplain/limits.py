"""The sizes past which input is refused. docs/operating.md lists them; .streamlit/config.toml holds the upload's."""

from fairexplain.errors import FairexplainError

TEXT_CHARACTERS = 100_000
ARCHIVE_MEGABYTES = 8_000
ROWS = 2_000_000
BLANK_ROWS = 4_000_000
COLUMNS = 20_000
CELLS = 100_000_000
TABLE_CHARACTERS = 2_000_000_000
JSON_CHARACTERS = 1_000_000_000
LINE_CHARACTERS = 20_000_000
WORKBOOK_MEGABYTES = 2_000
LABELS = 50
GROUPS = 50
QUEUED_JOBS = 20
MAX_LAMBDA = 1_000
SWEEP_LAMBDAS = 50
EXEMPT_WORDS = 10_000
RUN_STEPS = 1_000_000
SETTINGS = {
    "steps": 100_000,
    "epochs": 100,
    "batch_size": 4_096,
    "max_tokens": 32_768,
    "read_tokens": 32_768,
    "learning_rate": 1,
    "retrain_learning_rate": 1,
}


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise FairexplainError(f"That is {amount:,} {what}; the limit is {limit:,}.")
