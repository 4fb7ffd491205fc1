import gzip

import pytest
from streamlit.testing.v1 import AppTest

from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.texts import study_texts
from tests.pages import drawn, the, words
from tests.support import bundle_without_texts


def panel():
    from fairexplain.dashboard.text_panels import offer_texts
    from fairexplain.workspace.catalog import open_study
    from fairexplain.workspace.texts import study_texts

    if study_texts(study := open_study("hate-race")) is None:
        offer_texts(study, "This")


@pytest.mark.parametrize("way", ["path", "upload"])
def test_texts_come_from_a_table_with_other_column_names_and_encoding(reviews, tmp_path, monkeypatch, way):
    texts = bundle_without_texts(reviews, tmp_path, monkeypatch)
    table = reviews.set_axis(["said", "verdict", "who"], axis=1).assign(comment="not thèse")
    content = gzip.compress(table.to_csv(index=False).encode("cp1252"))
    (tmp_path / "a.csv.gz").write_bytes(content)
    app = drawn(AppTest.from_function(panel, default_timeout=180))
    if way == "path":
        app = drawn(the(app.text_input, "Or name a file").input(f'"{tmp_path}/a.csv.gz"'))
    else:
        app = drawn(app.file_uploader[0].upload("a.csv.gz", content))
    assert "name its encoding with “Encoding”" in words(app.error)
    app = drawn(the(app.text_input, "Encoding").input("cp1252"))
    assert "holds 0.0%" in words(app.warning)
    assert [box.value for box in app.selectbox] == ["comment", "verdict", "who"]
    drawn(the(app.selectbox, "Text column").select("said"))
    assert study_texts(open_study("hate-race")).tolist() == texts.tolist()
