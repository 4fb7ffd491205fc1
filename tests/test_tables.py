import bz2
import csv
import gzip
import io
import json
import lzma

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairexplain import limits
from fairexplain.data.columns import suggest_columns
from fairexplain.data.labelled import Columns, label_cells, load_table
from fairexplain.data.tables import from_memory, parse_table
from fairexplain.errors import FairexplainError
from fairexplain.report.notes import worded

HEADER = ["text", "label", "group"]
ROWS = [
    ['Fine; "really", fine', "1", "NA"],
    ["two\nlines, naïve 😍", "0", "None"],
    ["NA", "1", "007"],
    ["007", "0", "NA"],
    ["=1+1\tx", "0", "7"],
]

RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)
IN_LISTS = [record | {"label": [int(record["label"])]} for record in RECORDS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **({"lineterminator": "\n"} | dialect)).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as writer:
        for name, rows in sheets.items():
            pd.DataFrame([dict(enumerate(row)) for row in rows]).to_excel(
                writer, sheet_name=name, header=False, index=False
            )
            for row in writer.sheets[name].iter_rows():
                for cell in row:
                    cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    return content.getvalue()


def relabelled(one, zero):
    return [[text, one if label == "1" else zero, group] for text, label, group in ROWS]


def read(content, name="a.csv", **columns):
    return label_cells(parse_table(content.encode() if isinstance(content, str) else content, name), Columns(**columns))


SAVED = {
    "clean.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "pipes.txt": delimited(delimiter="|"),
    "UPPER.CSV": "\ufeff" + delimited().replace("\n", "\r\n"),
    "mac.csv": delimited().replace("\n", "\r"),
    "hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "blank.csv": delimited([[], HEADER, ["", "", ""], *ROWS[:2], [], *ROWS[2:], [" "]]),
    "title.csv": delimited([["Export, March", "", ""], ["by", "someone"], [], HEADER, *ROWS]),
    "header.csv": delimited([[" Text", "LABEL ", "Group"], *ROWS]),
    "index.csv": delimited([["", *HEADER, ""], *([number, *row, ""] for number, row in enumerate(ROWS))]),
    "floats.csv": delimited([HEADER, *relabelled(" 1.0", "0,0")]),
    "exponents.csv": delimited([HEADER, *relabelled("1.00E+00", "0E+00")]),
    "lines.jsonl": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in relabelled(1, 0.0)) + "\n\n",
    "mac.jsonl": "\r".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "list.json": json.dumps([dict(zip(["Text", "Label", "Group"], row, strict=True)) for row in ROWS], indent=1),
    "typed.parquet": pd.DataFrame(relabelled(1, 0), columns=HEADER).to_parquet(),
    "sheet.xlsx": workbook(notes=[["About"], ["this file"]], data=[["A title"], [], HEADER, *relabelled(1, 0)]),
    "rows.csv.gz": gzip.compress(delimited().encode()),
    "rows.TSV.BZ2": bz2.compress(delimited(delimiter="\t").encode()),
    "rows.jsonl.xz": lzma.compress("\n".join(map(json.dumps, RECORDS)).encode()),
    "lists.jsonl": "\n".join(map(json.dumps, IN_LISTS)),
    "lists.parquet": pd.DataFrame(IN_LISTS).to_parquet(),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "wrapped.json": json.dumps({"version": 2, "tags": ["a"], "data": RECORDS}, indent=1),
    "columns.json": json.dumps(FRAME.to_dict("list")),
    "pandas.json": FRAME.to_json(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(name):
    table = read(SAVED[name], name)
    assert table.rows.drop(columns="hash").to_numpy().tolist() == ROWS
    assert (table.labelling.first_label, table.skipped) == ("1", {})


@pytest.mark.parametrize(
    ("one", "zero", "options"),
    [
        ("TRUE", "false", {}),
        ("Yes", "No", {}),
        (" Toxic", "not  toxic", {}),
        ("rude", "non-rude", {}),
        ("cat", "dog", {"positive": "CAT "}),
        ("0.5", "0,49", {"threshold": 0.5}),
    ],
)
def test_labels_in_any_spelling(one, zero, options):
    table = read(delimited([HEADER, *relabelled(one, zero)]), **options)
    assert (table.rows["label"] == table.labelling.first_label).tolist() == [row[1] == "1" for row in ROWS]


def test_spellings_of_one_value_are_merged():
    table = read("text,label,group\na,Spam,Female\nb,spam ,female\nc,spam,FEMALE.\nd,ham,female\ne,ham,male")
    assert (table.labels, table.groups) == (("ham", "spam"), ("female", "male"))


def test_skipped_rows_are_counted_and_named():
    table = read("text,label,group\na,1,x\n,1,x\nb,,y\nc,0\ntext,label,group\nd,0,y\n")
    assert table.skipped == {
        "with no text": [3],
        "with no label": [4],
        "that repeat the header": [6],
    }
    assert "1 with no label (row 4)" in worded(table.warnings[0])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("text,label,group\na,1,x\nb, c,0,y", "a.csv", "row 3 has more cells"),
        ('text,label,group\na,1,x\n"b,0,y\nc,1,x', "a.csv", "row 3 has a quotation mark"),
        ("text,label,group\na,1,x\nb,0.7,y", "a.csv", "row 3 is a score"),
        ("text,label,group\na,1,x\nb,0,y\nc,N/A,y", "a.csv", "row 4 is 'N/A'"),
        ("text,label,group\na,1,x\nb,0,y\nc,about 1,y", "a.csv", "row 4 is 'about 1'"),
        ("text,label,group\na,yes,x\nb,no,y\nc,#DIV/0!,y", "a.csv", "row 4 is '#DIV/0!'"),
        ("text,label,group\na,cat,x\nb,dog,y", "a.csv", "--positive"),
        ("text,label,group\na,1,x\nb,2,y", "a.csv", "--positive"),
        ("text,label,team\na,1,x", "a.csv", "--group-column"),
        ("text,label,Label,group\na,1,0,x", "a.csv", "2 columns are named"),
        ("text,label,group\ncafé,1,x".encode("cp1252"), "a.csv", r"not UTF-8 \(see line 2\).*--encoding"),
        (b"text,label,group\n" + b"a,1,x\n" * 9000 + b"\xe9,1,x", "a.csv", "see line 9002"),
        ('text,label,group\n"a,1,x\nb,0,y\n24",1,x\nc,0,y', "a.csv", "row 2 .* 3 lines which look like rows"),
        ('text\tlabel\tgroup\n"two\nlines"\t1\tx\n"a" b\t0\ty', "a.tsv", "row 3 has a quotation mark"),
        (gzip.compress(delimited().encode())[:-20], "a.csv.gz", "ended before"),
        ("nonsense", "a.csv.xz", "Could not read a.csv.xz"),
        ("[" * 100_000 + "]" * 100_000, "a.json", "nested too deeply"),
        ('{"a":' * 100_000 + "1" + "}" * 100_000, "a.jsonl", "nested too deeply"),
        ('[{"text": "a"}\n{"text": "b"}]', "a.json", "line 2 is not valid JSON"),
        ('[{"text": "a"}]\n[{"text": "b"}]', "a.json", "line 2 is not valid JSON"),
        ('[{"text": "a"},', "a.json", "not valid JSON"),
        (json.dumps({"train": RECORDS, "test": RECORDS}), "a.json", "'train', 'test' could each be the table"),
        ('{"text": "a", "label": 1, "Label": 0, "group": "x"}', "a.jsonl", "2 columns are named"),
        ("text,label,group\na,1,x".encode("utf-16-le"), "a.csv", "not UTF-8"),
        ("", "a.csv", "no rows"),
        ("\n", "a.jsonl", "it has no rows"),
        ('{"text": "a"}\n{oops', "a.jsonl", "line 2 is not valid JSON"),
        ("nonsense", "a.parquet", "Could not read a.parquet"),
        ("nonsense", "a.xlsx", "Could not read a.xlsx"),
        (workbook(a=[HEADER, *ROWS], b=[HEADER, *ROWS]), "a.xlsx", "'a', 'b' could each be the table"),
        ("nonsense", "a.doc", "its type is none of"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_is_ambiguous_or_broken_names_its_cause(content, name, message):
    with pytest.raises(FairexplainError, match=message):
        _ = read(content, name).labelling


def test_named_columns_are_found_under_a_title(tmp_path):
    (tmp_path / "a.csv").write_text("Survey;of;2024\nSaid;Verdict;Who\nhello;1;x\n")
    table = load_table(tmp_path / "a.csv", Columns(text="said", labels=("VERDICT",), groups=("who",)))
    assert table.rows.drop(columns="hash").to_numpy().tolist() == [["hello", "1", "x"]]


def test_a_header_over_unnamed_row_numbers_is_the_header():
    assert list(parse_table(b",said,kind\n0,hello,a\n1,goodbye,b\n", "a.csv")) == ["", "said", "kind"]


def test_columns_are_suggested_by_name_then_by_content():
    cells = parse_table(b"id,said,kind,Gender\n1,a long remark,a,f\n1,another remark,b,m\n", "a.csv")
    assert suggest_columns(cells) == {"text": "said", "label": "kind", "group": "Gender"}


def test_a_data_frame_is_read_like_a_file():
    frame = pd.DataFrame({"text": ["a", None, "c"], "label": [1.0, 0.0, 0.0], "group": pd.Categorical(["x", "y", "y"])})
    assert load_table(frame, Columns()).rows.drop(columns="hash").to_numpy().tolist() == [
        ["a", "1", "x"],
        ["c", "0", "y"],
    ]


@pytest.mark.parametrize("limit", ["ROWS", "LABELS", "GROUPS"])
def test_limits_are_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(FairexplainError, match="the limit is 1"):
        read(delimited())


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0\r"), min_size=1).filter(str.strip), min_size=1
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_round_trip(texts, separator):
    content = delimited([HEADER, *([text, "1", "x"] for text in texts)], delimiter=separator)
    assert read(content).rows["text"].tolist() == [text.strip() for text in texts]


def test_a_threshold_that_no_score_reaches_is_named_as_the_cause():
    with pytest.raises(FairexplainError, match=r"No score reaches the threshold, 4\. The highest is 0\.7"):
        read(delimited([HEADER, *relabelled(0.7, 0.2)]), threshold=4)


@pytest.mark.parametrize(
    "texts", [['"best ever', "fine", 'a screen of 24"', "good"], ['"best', '24"'], ['"So" good', "x"], ['"open', "x"]]
)
@pytest.mark.parametrize("order", [HEADER, HEADER[::-1]])
def test_in_a_tsv_with_no_quoting_a_quotation_mark_is_text(texts, order):
    rows = pd.DataFrame({"text": texts, "label": "1", "group": "x"})[order]
    content = "\n".join(map("\t".join, [order, *rows.to_numpy()]))
    assert read(content, "a.tsv").rows["text"].tolist() == texts


def test_a_quoted_text_whose_lines_have_as_many_commas_as_a_row_is_one_text():
    assert read('label,group,text\n1,x,"Dear Sir\nwell, yes, no"').rows["text"].tolist() == ["Dear Sir\nwell, yes, no"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize(("name", "content"), [("a.csv", "text,label\ncafé,1"), ("a.json", '[{"text": "café"}]')])
def test_a_named_encoding_is_used(name, content, encoding):
    marked = "\ufeff" * (encoding == "utf-8") + content
    assert parse_table(marked.encode(encoding), name, encoding=encoding)["text"].tolist() == ["café"]


@pytest.mark.parametrize("encoding", ["klingon", "zip"])
def test_an_unknown_encoding_is_named(encoding):
    with pytest.raises(FairexplainError, match=f"'{encoding}' is not an encoding"):
        parse_table(b"a,b", "a.csv", encoding=encoding)


def test_a_sheets_errors_are_missing_its_escapes_are_read_and_its_strays_are_left():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (HEADER, ["#N/A", 1, "x"], ["a_x000D_\nb _xD83D__xDE0D_", 1.0, "x", None, "note"], ["c", "#REF!", "x"]):
        book.active.append(row)
    book.save(content)
    table = read(content.getvalue(), "a.xlsx")
    assert table.rows.drop(columns="hash").to_numpy().tolist() == [["a\nb 😍", "1", "x"]]
    assert table.skipped == {"with no text": [2], "with no label": [4]}


@pytest.mark.parametrize("form", ["json", "parquet", "records"])
def test_nested_fields_get_dotted_names_and_lists_stay_whole(form):
    records = [
        {"data": {"text": "a"}, "marks": [{"choices": ["é"]}], "votes": [1, 0]},
        {"data": {"text": None}, "marks": [{"choices": ["é", "b"]}], "votes": []},
    ]
    content = json.dumps(records).encode() if form == "json" else pd.DataFrame(records).to_parquet()
    cells = from_memory(records) if form == "records" else parse_table(content, f"a.{form}")
    expected = {"data.text": ["a", ""], "marks.choices": ["é", '["é", "b"]'], "votes": ["[1, 0]", "[]"]}
    assert cells.to_dict("list") == expected


class Dataset:
    """As much of datasets.Dataset as is used."""

    def __init__(self, columns, features):
        self._table, self.features = pyarrow.table(columns), features

    def with_format(self, kind):
        assert kind == "arrow"
        return self

    def iter(self, batch_size):
        return (self._table.slice(start, batch_size) for start in range(0, len(self._table), batch_size))


@pytest.mark.parametrize(
    "data",
    [
        RECORDS,
        FRAME.set_axis([9, 9, 3, 2, 1]),
        FRAME.assign(label=[np.array([label]) for label in FRAME["label"]]),
        FRAME.assign(text=FRAME["text"].map(str.encode)),
        FRAME.to_dict("list"),
        dict(FRAME.items()),
        pyarrow.Table.from_pylist(IN_LISTS),
        Dataset(FRAME.to_dict("list"), None),
    ],
    ids=lambda data: type(data).__name__,
)
def test_a_table_in_memory_gives_the_clean_cells(data):
    cells = from_memory(data)
    assert (list(cells), list(cells.index), cells.to_numpy().tolist()) == (HEADER, [1, 2, 3, 4, 5], ROWS)


def test_every_kind_of_missing_value_is_an_empty_cell():
    missing = [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, [None]]
    assert from_memory({"text": missing})["text"].tolist() == [""] * len(missing)


def test_a_datasets_class_labels_are_read_by_name():
    kind = type("ClassLabel", (), {"names": ["bad", "good"], "int2str": None})
    assert from_memory(Dataset({"label": [1, 0, -1]}, {"label": kind}))["label"].tolist() == ["good", "bad", ""]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (7, "the int as a table: give a file's path"),
        (FRAME["text"], "the Series as a table: give"),
        (ROWS, "row 1 is not an object with named fields"),
        ([], "no rows"),
        (RECORDS[0], "'text' is not a list"),
        ({"text": ["a"], "label": [1, 0]}, "differ in length"),
        ({"train": Dataset({"text": ["a"]}, {})}, r"such as data\['train'\]"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(FairexplainError, match=message):
        from_memory(data)


@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl", "list.json", "typed.parquet", "sheet.xlsx"])
@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS", "TABLE_CHARACTERS"])
def test_every_reader_keeps_every_limit(monkeypatch, name, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(FairexplainError, match="the limit is 2"):
        read(SAVED[name], name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\n" + "a,1\n" * 100 + '"open'),
        ("a.jsonl", '{"a": 1}\n' * 100 + "{oops"),
        ("a.json", "[" + '{"a": 1},' * 100 + "oops"),
    ],
    ids=["csv", "jsonl", "json"],
)
def test_reading_stops_at_the_row_limit(monkeypatch, name, content):
    monkeypatch.setattr(limits, "ROWS", 60)
    with pytest.raises(FairexplainError, match="too many rows"):
        read(content, name)
