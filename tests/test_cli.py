import subprocess
import sys

import pandas as pd
import pytest
import transformers

from fairexplain import api
from fairexplain.errors import CancelledError
from fairexplain.progress import Progress
from fairexplain.workspace.analyses import load_sweep
from fairexplain.workspace.catalog import open_study
from fairexplain.workspace.texts import rows_with_texts
from tests import tiny
from tests.support import strict_json

METRICS = ("accuracy", "risk_difference", "tpr_gap", "fpr_gap", "ausc")


@pytest.fixture
def table(tmp_path, reviews):
    reviews.head(150).to_csv(tmp_path / "reviews.csv", index=False)
    return tmp_path / "reviews.csv"


@pytest.mark.parametrize("explainer", ["attention", "occlusion", "gradients"])
def test_explain_json(run, small, explainer):
    text = "My dorm’s lamp 😍\nis fine"
    result = strict_json(run("explain", text, "--study", "small", "--explainer", explainer, "--json").out)
    assert [text[word["start"] : word["end"]] for word in result["words"]] == [
        "My",
        "dorm’s",
        "lamp",
        "😍",
        "is",
        "fine",
    ]
    assert result["truncated"] is False
    assert set(result["helper"]["probabilities"]) == {"older", "younger"}
    (model,) = result["models"]
    assert (model["name"], len(model["scores"])) == ("vanilla", 6)
    assert model["prediction"] == max(model["probabilities"], key=model["probabilities"].get)
    assert 0 < model["ausc"] <= 0.95


@pytest.mark.parametrize("explainer", ["attention", "occlusion", "gradients"])
@pytest.mark.parametrize("text", ["word", "😍😍", "\u200b", "?!"])
def test_texts_without_a_curve_have_a_null_ausc(run, small, text, explainer):
    result = run("explain", text, "--study", "small", "--explainer", explainer, "--json")
    assert strict_json(result.out)["models"][0]["ausc"] is None


def test_text_stays_text_in_the_terminal(run, small):
    out = run("explain", "[bold]a[/bold] :smile: \x1b[2J lamp", "--study", "small").out
    assert "[bold]a[/bold] :smile:" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", " ", "--study", "small"], "empty"),
        (["explain", "x" * 100_001, "--study", "small"], "the limit is 100,000"),
        (["explain", "a \udcff", "--study", "small"], "not valid Unicode"),
        (["explain", "a"], "--study"),
        (["explain", "a", "--study", "nowhere"], "no study 'nowhere'"),
        (["explain", "a", "--study", "small", "--aggregation", "sum,min"], "not an aggregation"),
        (["explain", "a", "--study", "small", "--explainer", "lime"], "not an explainer"),
        (["explain", "a", "--model", "./nowhere", "--helper", "./nowhere"], "no folder ./nowhere"),
        (["audit", "--study", "small", "--data", "nowhere.csv"], "Could not read"),
        (["audit", "--study", "small", "--max-gap", "nan"], "must be a number"),
        (["train", "--study", "small", "--method", "magic"], "not a method"),
        (["train", "--study", "small", "--method", "ibm", "--lambda", "-1"], "ibm_lambda"),
        (["train", "--study", "small", "--method", "ibm", "--lambda", "nan"], "ibm_lambda"),
        (["train", "--study", "small", "--method", "ad", "--lambda", "1"], "does not include"),
        (["train", "--study", "small", "--method", "ibm", "--set", "speed=9"], "no setting named speed"),
        (["train", "--study", "small", "--method", "ibm", "--from", "helper"], "predicts the group"),
        (["train", "--study", "small", "--method", "ibm", "--name", "../out"], "can't name a model"),
        (["train", "--study", "demo", "--method", "ibm", "--name", "Vanilla"], "already uses the name"),
        (["train", "--study", "hate-race", "--method", "ibm"], "fairexplain texts hate-race"),
        (["create", "demo", "--data", "{table}"], "already a study"),
        (["create", "new", "--data", "{table}", "--sample", "3"], "rows"),
        (["delete", "demo", "--yes"], "bundled"),
        (["jobs", "--cancel", "../x"], "can't name a job"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else value[0],
)
def test_bad_input_exits_with_2_and_a_message(run, small, table, arguments, message):
    result = run(*(argument.replace("{table}", str(table)) for argument in arguments))
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert not api.jobs()


def test_audit_json_and_the_gate(run, small):
    audit = strict_json(run("audit", "--study", "small", "--json").out)
    (model,) = audit["models"]
    assert audit["rows"] == (small.rows["split"] == "test").sum()
    assert 0.38 < audit["chance_ausc"] < 0.5
    assert all(model[name]["low"] <= model[name]["value"] <= model[name]["high"] for name in METRICS)
    assert model["tpr_gap"]["groups"] == ["older", "younger"]
    assert (len(model["curve"]), model["curve"][0], model["curve"][-1]) == (11, 0, 1)
    gap, ausc = abs(model["risk_difference"]["value"]), model["ausc"]["value"]
    assert run("audit", "--study", "small", "--max-gap", gap + 0.01, "--max-ausc", ausc + 0.01).status == 0
    assert run("audit", "--study", "small", "--max-ausc", ausc - 0.01).status == 1
    failed = run("audit", "--study", "small", "--max-gap", gap - 0.01, "--json")
    assert (failed.status, strict_json(failed.out)) == (1, audit)
    assert "Risk difference" in failed.err


def test_stored_results_equal_a_fresh_audit_of_the_test_rows(small):
    stored = api.audit(study="small").to_dict()
    fresh = api.audit(study="small", data=rows_with_texts(small, "test")).to_dict()
    for name in METRICS:
        assert fresh["models"][0][name]["value"] == pytest.approx(stored["models"][0][name]["value"], abs=1e-3)
    assert not [warning for warning in fresh["warnings"] if "training split" in warning]
    other = api.audit(study="small", aggregation="max,max,max").to_dict()["models"][0]
    assert other["accuracy"] == stored["models"][0]["accuracy"]
    assert other["ausc"] != stored["models"][0]["ausc"]


def test_a_retrained_model_has_the_proxy_words_and_flips_that_a_fresh_audit_finds(small):
    api.train("small", "control")
    sources = (None, rows_with_texts(small, "test"))
    stored, fresh = (api.audit(study="small", data=data).to_dict()["models"][1] for data in sources)
    assert stored["proxy_words"]
    assert [word["word"] for word in stored["proxy_words"]] == [word["word"] for word in fresh["proxy_words"]]
    assert stored["flips"] == fresh["flips"]


def test_auditing_a_file_warns_of_rows_that_were_trained_on(run, small, table):
    result = run("audit", "--study", "small", "--data", table, "--json")
    assert strict_json(result.out)["rows"] == 150
    assert f"{(small.rows.head(150)['split'] == 'train').sum()} of these 150 rows" in result.err


def test_an_audit_reports_rising_progress_and_can_be_cancelled(small, reviews):
    rows = reviews.head(300)
    seen = []
    api.audit(study="small", data=rows, progress=Progress(lambda _, fraction, __: seen.append(fraction)))
    assert len(set(seen)) > 10
    assert (seen, seen[-1]) == (sorted(seen), pytest.approx(1))

    def cancel(*_):
        raise CancelledError

    with pytest.raises(CancelledError):
        api.audit(study="small", data=rows, progress=Progress(cancel))


def test_a_gap_that_cannot_be_estimated_is_null_and_fails_the_gate(run, small, tmp_path):
    (tmp_path / "one.csv").write_text("said,good,age\n😍,1,older\n")
    flags = ["--text-column", "said", "--label-column", "good", "--group-column", "age", "--positive", "1"]
    result = run(
        "audit",
        "--study",
        "small",
        "--data",
        tmp_path / "one.csv",
        *flags,
        "--max-gap",
        1,
        "--json",
        "--html",
        tmp_path / "r.html",
    )
    model = strict_json(result.out)["models"][0]
    assert (result.status, model["risk_difference"]["value"], model["ausc"]["value"]) == (1, None, None)


def test_auditing_models_from_elsewhere_with_three_labels_and_groups(run, tmp_path, reviews):
    labels, groups = ["low", "mid", "high"], ["a", "b", "c"]
    rows = reviews.head(120).assign(label=labels * 40, group=sorted(groups * 40))
    rows.to_parquet(tmp_path / "rows.parquet")
    model = tiny.save(tmp_path / "model", "roberta", labels=[f"LABEL_{number}" for number in range(3)])
    command = ["audit", "--model", model, "--helper", tiny.save(tmp_path / "helper", labels=groups)]
    command += ["--data", tmp_path / "rows.parquet", "--positive", "high", "--json"]
    assert "--map" in run(*command).err
    audit = strict_json(run(*command, *(f"--map=LABEL_{n}={label}" for n, label in enumerate(labels))).out)
    piped = [
        labels[int(each["label"][-1])]
        for each in transformers.pipeline("text-classification", model)(rows["text"].tolist())
    ]
    assert audit["models"][0]["accuracy"]["value"] == pytest.approx((rows["label"] == piped).mean())
    assert len(audit["models"][0]["gaps_from_the_rest"]["tpr_gap"]) == 3


def test_a_table_of_positives_alone_has_a_tpr_gap(reviews):
    pair = tiny.network_of("bert"), tiny.tokenizer_of("bert")
    positives = reviews[reviews["label"] == "positive"].head(40)
    (model,) = api.audit(models=pair, helper=pair, data=positives).to_dict()["models"]
    assert model["tpr_gap"]["value"] is not None
    assert model["fpr_gap"]["value"] is None


def test_train_adds_a_measured_model(run, small):
    made = strict_json(
        run("train", "--study", "small", "--method", "IBM+ad", "--lambda", 0.5, "--seed", 3, "--json").out
    )
    assert made["model"] == "ad+ibm-0.5"
    assert strict_json(run("studies", "--json").out)[-1]["models"] == ["vanilla", "ad+ibm-0.5"]
    (job,) = strict_json(run("jobs", "--json").out)
    assert (job["id"], job["state"], job["progress"]) == (made["job"], "done", 1)
    assert open_study("small").model("ad+ibm-0.5").record.settings.seed == 3
    assert api.audit(study="small").to_dict()["models"][1]["change"]["baseline"] == "vanilla"
    assert (
        "train"
        in run("train", "--study", "small", "--method", "pairing", "--name", "train", "--exempt", "Dorm, lamp").out
    )
    assert open_study("small").model("train").record.settings.exempt_words == ("dorm", "lamp")


def test_sweep_and_faithfulness(run, small):
    assert "Suggested: λ" in run("sweep", "--study", "small", "--lambda", 10, "--budget", 1).out
    sweep = load_sweep(small, small.model("vanilla").record.id, "ibm")
    assert [point.ibm_lambda for point in sweep.points] == [0, 10]
    assert sweep.rows == (small.rows["split"] == "validation").sum()
    assert list(open_study("small").models) == ["vanilla"]
    found = strict_json(run("faithfulness", "--study", "small", "--model", "vanilla", "--rows", 4, "--json").out)
    assert (found["rows"], len(found["scores"])) == (4, 65)
    assert found["best"] in run("faithfulness", "--study", "small", "--model", "vanilla").out


@pytest.mark.parametrize("family", ["distilbert", "gpt2"])
def test_a_brought_model_is_audited_mitigated_and_exported(run, tmp_path, table, backbone, family):
    folder = tiny.save(tmp_path / "mine", family, labels=("LABEL_0", "LABEL_1"))
    command = ["create", "own", "--data", table, "--model", folder, "--backbone", backbone, "--set", "epochs=1"]
    assert run(*command).status == 2
    assert "own" not in [study["name"] for study in api.studies()]
    created = run(*command, "--map", "LABEL_0=positive", "--map", "LABEL_1=negative")
    assert "The labels' own gap" in created.err
    assert "barely beats guessing" in created.err
    (tmp_path / "mine").rename(tmp_path / "moved")
    api.train("own", "ibm+pairing", name="mended", settings={"steps": 5})
    assert run("export", "own", tmp_path / "out", "--model", "mended").status == 0

    text = "The lamp in my dorm is lovely"
    before, after = (model["probabilities"]["positive"] for model in api.explain(text, study="own").to_dict()["models"])
    for path, expected in (("moved", before), ("out", after)):
        answers = transformers.pipeline("text-classification", str(tmp_path / path), top_k=None)([text])[0]
        assert {each["label"]: each["score"] for each in answers}["LABEL_0"] == pytest.approx(expected, abs=1e-4)
    assert abs(before - after) > 1e-3


def test_the_api_takes_a_frame_and_a_pipeline_and_draws_itself(reviews, backbone):
    model = transformers.pipeline("text-classification", tiny.network_of("bert"), tokenizer=tiny.tokenizer_of("bert"))
    api.create("memory", reviews.head(150), model=model, backbone=backbone, settings={"epochs": 1})
    audit = api.audit(study="memory")
    assert isinstance(audit.table(), pd.DataFrame)
    assert "fx-table" in audit._repr_html_()
    assert "fx-heatmaps" in api.explain("a lamp", study="memory")._repr_html_()


def test_the_first_page_waits_for_no_library_that_it_does_not_use():
    script = "import sys, fairexplain.cli, fairexplain.dashboard.shell; "
    script += "sys.exit(' '.join({'altair', 'scipy.optimize', 'torch'} & sys.modules.keys()) or 0)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_stored_results_are_read_without_torch(small):
    script = "import sys; from fairexplain import api, cli; api.audit(study='small').to_html(); "
    script += "sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
