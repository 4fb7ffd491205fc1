"""The figures of the results pages, from the stored results."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import mean
from typing import Any

from benchmarks import paper, records
from benchmarks.planted_design import PLANTS, SEEDS, STRENGTHS
from fairexplain.audit.accounts import Account
from fairexplain.audit.audits import Audit
from fairexplain.cues.suite import Suite
from fairexplain.fixes.mitigations.registry import default_start
from fairexplain.fixes.pricing import Pricing
from fairexplain.workspace.analyses import Faithfulness, Sweep, load_faithfulness, load_sweep
from fairexplain.workspace.results import load_judgements, load_suite
from fairexplain.workspace.study import StoredStudy


def rulings(study: StoredStudy, audit: Audit) -> dict[str, list[str]]:
    """The words that a bundled study rules to be evidence, and those of them that the rules alone would accuse."""
    ruled, unjudged = (
        list(load_judgements(study).evidence),
        replace(audit.model("vanilla").reliance, suite=load_suite(study) or Suite()),
    )
    return {"ruled": ruled, "accused": [word.word for word in unjudged.relied_on if word.word in ruled]}


def mended(study: StoredStudy, audit: Audit) -> dict[str, Any]:
    facts = study.model("mend").record.mended
    assert facts
    before, after = (audit.aiming_at(facts.goal.gap).model(name) for name in ("vanilla", "mend"))
    return {
        "facts": facts,
        "before": before,
        "after": after,
        "step": Pricing(before.target, before.predictions, facts.goal.gap).step(after.predictions),
    }


def accounts(audit: Audit) -> list[Account]:
    """The original model's, of each error that has one."""
    model = audit.original
    return list(filter(None, (model.account(harms[0]) for harms in model.harms.values() if harms)))


def sweeps(studies: Mapping[str, StoredStudy]) -> dict[tuple[str, str], Sweep]:
    """By study and method."""
    found = {}
    for name, study in studies.items():
        for method in study.manifest.recipe.sweeps:
            if sweep := load_sweep(study, study.model(str(default_start(method, study.models))).record.id, method):
                found[name, method] = sweep
    return found


def faithfulness(studies: Mapping[str, StoredStudy]) -> dict[tuple[str, str], Faithfulness]:
    """By study and model, of those that the paper scores."""
    return {
        (name, model): found
        for name, study in studies.items()
        for model in paper.FAITHFULNESS
        if model == "helper" or model in study.models
        if (found := load_faithfulness(study, study.model(model).record.id))
    }


def planted() -> list[dict[str, Any]]:
    """For each model and strength: how many terms of each role were accused, over the seeds."""
    stored, rows = records.load("planted"), []
    roles = {term: each.role for each in PLANTS for term in each.terms}
    proxies = [term for term in roles if roles[term] == "proxy"]
    for part, model in (("quick_models", "known weights"), ("quick_models", "TF-IDF"), ("networks", "MiniLM")):
        for strength in STRENGTHS:
            runs = [stored[f"{part} {strength} {seed}"][model] for seed in SEEDS]
            accused = [term for run in runs for term in run["accused"]]
            missed = [abs(run["pushes"].get(term, 0)) for run in runs for term in proxies if term not in run["accused"]]
            rows.append(
                {
                    "model": model,
                    "strength": strength,
                    "named": sum(term in proxies for term in accused),
                    "proxies": len(proxies) * len(runs),
                    "wrongly": sum(term not in proxies for term in accused),
                    "innocent": (len(roles) - len(proxies)) * len(runs),
                    "others": sum(run["others_accused"] for run in runs),
                    "largest_missed": max(missed, default=None),
                }
            )
    return rows


def planted_mitigations() -> dict[str, dict[str, float]]:
    runs = [records.load("planted")[f"networks {max(STRENGTHS)} {seed}"] for seed in SEEDS]
    return {
        model: {name: mean(run[model][name] for run in runs) for name in ("flips", "accuracy")}
        | {"accused": sum(len(run[model]["accused"]) for run in runs)}
        for model in runs[0]
    }
