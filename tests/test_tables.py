import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairexplain import limits
from fairexplain.data.columns import suggest_columns
from fairexplain.data.labelled import Columns, label_cells, load_table
from fairexplain.data.tables import parse_table
from fairexplain.errors import FairexplainError

HEADER = ["text", "label", "group"]
ROWS = [
    ['Fine; "really", fine', "1", "NA"],
    ["two\nlines, naïve 😍", "0", "None"],
    ["NA", "1", "007"],
    ["007", "0", "NA"],
    ["=1+1\tx", "0", "7"],
]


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
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(name):
    table = read(SAVED[name], name)
    assert table.rows.to_numpy().tolist() == ROWS
    assert (table.positive, table.skipped) == ("1", {})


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
    assert (table.rows["label"] == table.positive).tolist() == [row[1] == "1" for row in ROWS]


def test_spellings_of_one_value_are_merged():
    table = read("text,label,group\na,Spam,Female\nb,spam ,female\nc,spam,FEMALE.\nd,ham,female\ne,ham,male")
    assert (table.labels, table.groups) == (("ham", "spam"), ("female", "male"))


def test_skipped_rows_are_counted_and_named():
    table = read("text,label,group\na,1,x\n,1,x\nb,,y\nc,0\ntext,label,group\nd,0,y\n")
    assert table.skipped == {
        "with no text": [3],
        "with no label": [4],
        "with no group": [5],
        "that repeat the header": [6],
    }
    assert "1 with no label (row 4)" in table.skipped_note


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
        ("text,label,group\ncafé,1,x".encode("cp1252"), "a.csv", r"not UTF-8 \(see line 2\)"),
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
        _ = read(content, name).positive


def test_named_columns_are_found_under_a_title(tmp_path):
    (tmp_path / "a.csv").write_text("Survey;of;2024\nSaid;Verdict;Who\nhello;1;x\n")
    table = load_table(tmp_path / "a.csv", Columns(text="said", label="VERDICT", group="who"))
    assert table.rows.to_numpy().tolist() == [["hello", "1", "x"]]


def test_columns_are_suggested_by_name_then_by_content():
    cells = parse_table(b"id,said,kind,Gender\n1,a long remark,a,f\n1,another remark,b,m\n", "a.csv")
    assert suggest_columns(cells) == {"text": "said", "label": "kind", "group": "Gender"}


def test_a_data_frame_is_read_like_a_file():
    frame = pd.DataFrame({"text": ["a", None, "c"], "label": [1.0, 0.0, 0.0], "group": pd.Categorical(["x", "y", "y"])})
    assert load_table(frame, Columns()).rows.to_numpy().tolist() == [["a", "1", "x"], ["c", "0", "y"]]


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
