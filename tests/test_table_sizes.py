"""Small files that unpack to huge tables, read by a process with little memory."""

import gzip
import subprocess
import sys

import openpyxl
import pyarrow.parquet
import pytest

CAPPED_READER = """
import pathlib, resource, sys
from fairexplain.data.tables import read_table
from fairexplain.errors import FairexplainError
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        print(path.name, read_table(path)["text"].iloc[0])
    except FairexplainError as error:
        print(path.name, str(error).partition(": ")[2])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_each_is_read_or_refused_within_a_gigabyte(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active.append(["read", 1])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    (tmp_path / "line.csv.gz").write_bytes(gzip.compress(b"a" * 2**24) * 500)
    columns = ",".join(f'"{number}": 1' for number in range(30_000))
    (tmp_path / "sparse.jsonl").write_text("{}\n" * 100_000 + f"{{{columns}}}")
    pyarrow.parquet.write_table(pyarrow.table({"text": pyarrow.nulls(50_000_000)}), tmp_path / "tall.parquet")
    done = subprocess.run([sys.executable, "-c", CAPPED_READER, tmp_path], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == [
        "far.xlsx read",
        "line.csv.gz it has too many characters in one line; the limit is 20,000,000.",
        "sparse.jsonl it has too many cells; the limit is 100,000,000.",
        "tall.parquet it has too many rows; the limit is 2,000,000.",
    ]
