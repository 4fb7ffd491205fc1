"""Audits and probes as JSON. docs/reference.md lists the fields, which later versions may add to and must keep."""

from typing import Any

from fairexplain.audit.accounts import Lean, Share
from fairexplain.audit.audits import Audit
from fairexplain.audit.baselines import packed_answers
from fairexplain.audit.comparison import GroupChange
from fairexplain.audit.intervals import Estimate, number_or_none
from fairexplain.audit.probes import FamilyResult
from fairexplain.audit.rates import OPPOSITE, Gap, GroupRates, GroupRow, labels_gap
from fairexplain.audit.releases import in_audit
from fairexplain.audit.reliance import FLIPS, ProxyWord
from fairexplain.audit.scorecards import Scorecard, mean_curve
from fairexplain.audit.targets import FEW_ROWS, GAP_KINDS
from fairexplain.audit.why import Why
from fairexplain.fixes.corrections import Correction
from fairexplain.fixes.thresholds import Bill
from fairexplain.report import findings, notes
from fairexplain.report.drift import releases_document, timeline_document
from fairexplain.report.fixes import advice_lines
from fairexplain.report.notes import each_worded
from fairexplain.report.probes import quotable
from fairexplain.report.why import to_collect, why_summary

Json = dict[str, Any]

_ALWAYS_LISTED = ("attention", "occlusion", "gradients")


def metric(estimate: Estimate) -> Json:
    if not isinstance(estimate, Gap):
        return estimate.to_dict()
    groups = list(estimate.groups) if estimate.groups else None
    return estimate.to_dict() | {
        "groups": groups,
        "sizes": list(estimate.sizes),
        "note": notes.doubts(estimate) or None,
    }


def audit(whole: Audit) -> Json:
    targets = [{"label": each.target.name} | _of_one_target(each) for each in whole.by_target]
    return {name: value for name, value in targets[0].items() if name != "label"} | {"targets": targets}


def probe(whole: Audit) -> Json:
    targets = [
        {
            "label": each.target.name,
            "positive": each.target.label,
            "families": [_family(each, result) for result in each.models[0].families],
        }
        for each in whole.by_target
    ]
    first = {name: targets[0][name] for name in ("positive", "families")}
    return {"model": whole.models[0].name, **first, "targets": targets, "warnings": notes.each_worded(whole.notes)}


def why(asked: Why) -> Json:
    harm, account, without = asked.harm, asked.account, asked.gap_without_marked
    groups, check = (harm.group, harm.against), account and account.blames.check
    rest = account.unexplained if account else harm.gap

    def share(each: Share) -> Json:
        return {
            "points": each.points.to_dict(),
            "exposure": dict(zip(groups, each.exposure, strict=True)),
            "from_exposure": each.by_exposure,
            "from_harshness": each.points.value - each.by_exposure,
            "errors": sum(each.errors),
        }

    def word(each: Share) -> Json:
        return {"word": each.word, "forms": list(each.cause.forms), "kind": each.kind} | share(each)

    def style(each: Share) -> Json:
        is_edited = bool(check) and not each.cause.points
        return {"style": each.cause.style, "marks": list(each.cause.forms), "edited": is_edited} | share(each)

    words, styles = (account.words, account.styles) if account else ([], [])
    names = {each.word for each in words}
    errors = asked.errors.assign(
        examined=asked.errors["blame"].notna(),
        blame=asked.errors["blame"].map(
            lambda own: {name: part for name, part in (own or {}).items() if name in names}
        ),
    )
    errors = errors.assign(row=errors.index).astype(object)
    return {
        "model": asked.model.name,
        "target": asked.model.target.name,
        "error": harm.error,
        "group": harm.group,
        "against": harm.against,
        "rates": {group: rate.to_dict() for group, rate in zip(groups, harm.rates, strict=True)},
        "gap": harm.gap.to_dict(),
        "clear": harm.clear,
        "gap_without_marked": without and without.to_dict(),
        "unexplained": rest.to_dict(),
        "calls": account.blames.calls if account else 0,
        "sampled": bool(account and account.is_sampled),
        "edited": bool(check),
        "causes": [each.word for each in account.causes if not each.cause.style] if account else [],
        "words": list(map(word, words)),
        "styles": [style(each) for each in styles],
        "kinds": {kind: each.to_dict() for kind, each in account.by_kind.items()} if account else {},
        "check": check
        and {
            "words": list(check.words),
            "gap": Estimate.from_bounds(check.gap, check.rows).to_dict(),
            "placebo_gap": Estimate.from_bounds(check.placebo_gap, check.rows).to_dict(),
            "threshold_gap": check.threshold_gap,
            "held": check.held,
        },
        "training": _training(asked),
        "confusion": {group: counts.to_dict("index") for group, counts in asked.confusion.items()},
        "common_words": [each._asdict() for each in asked.common_words],
        "errors": errors.where(errors.notna(), None).to_dict("records"),
        "text": " ".join(why_summary(asked)),
        "warnings": notes.each_worded(asked.audit.warnings),
    }


def _training(asked: Why) -> Json | None:
    if not (asked.training or asked.leans):
        return None

    def figures(lean: Lean) -> Json:
        return lean.model_dump(include={"rows", "positive_with", "positive_without"})

    def of(lean: Lean) -> Json:
        own = [each for each in asked.leans if each.name == lean.name and each.group is not None]
        return figures(lean) | {"by_group": [{"group": each.group} | figures(each) for each in own]}

    styles = {each.word: each.cause.style for each in asked.account.styles} if asked.account else {}
    whole = [each for each in asked.leans if each.group is None]
    return {
        "words": [{"word": each.name} | of(each) for each in whole if each.name not in styles],
        "styles": [{"style": styles[each.name]} | of(each) for each in whole if each.name in styles],
        "review": [] if asked.review is None else asked.review.to_dict("records"),
        "collect": to_collect(asked) or None,
    }


def group_change(each: GroupChange) -> Json:
    figures = {name: metric(getattr(each, name)) for name in ("before", "after", "change")}
    newly = {"newly_wrong": list(each.newly_wrong or ()), "newly_right": list(each.newly_right or ())}
    return {"group": each.group, "error": each.error, **figures, **newly}


def cue(word: ProxyWord, toward: str) -> Json:
    return {
        "word": word.word,
        "count": word.cue.texts,
        "kind": "direct" if word.cue.direct else "indirect",
        "group": word.cue.group,
        "reveal": word.reveal.to_dict(),
        "label": word.label,
        "effect": word.deletion.effect.to_dict(),
        "placebo_effect": word.deletion.placebo.to_dict(),
        "wrong_with_it": word.deletion.wrong_with_it,
        "tested": word.push is not None,
        "push": word.push_toward(toward).to_dict(),
        "evidence": word.evidence,
        "relied_on": word.relied_on,
    }


def _of_one_target(audit: Audit) -> Json:
    target, chosen = audit.target, audit.recommendation
    return {
        "title": audit.title,
        "rows": len(target.rows),
        "languages": list(audit.language.codes),
        "group_sizes": {group: int(own.sum()) for group, own in target.members.items()},
        "positive": target.label,
        "decision_threshold": target.threshold,
        "gap": audit.gap_kind,
        "labels_gap": metric(labels_gap(target)),
        "chance_ausc": number_or_none(audit.chance_ausc),
        "untrained_ausc": audit.untrained_ausc.to_dict(),
        "helper_accuracy": audit.helper_accuracy.to_dict(),
        "recommendation": chosen
        and {
            "model": chosen.model and chosen.model.name,
            "fix": chosen.choice.ladder.fix if chosen.choice.at else None,
            "threshold": chosen.threshold,
            "nearest": chosen.nearest and chosen.nearest.name,
            "against": chosen.start.name,
            "budget": chosen.limits.budget,
            "text": " ".join(advice_lines(chosen)),
        },
        "caveat": audit.caveat or None,
        "group_relations": {group: target.sides[group].attribute.relation for group in target.groups},
        "labelled": target.has_labels,
        **_over_time(audit, audit.models[0]),
        "across_releases": releases_document(releases) if (releases := in_audit(audit)) else None,
        "models": [
            _scorecard(model) | _judgement(audit, model) | (_over_time(audit, model) if audit.models[1:] else {})
            for model in audit.models
        ],
        "warnings": notes.each_worded(audit.warnings),
    }


def _over_time(audit: Audit, model: Scorecard) -> Json:
    if not (timeline := model.timeline(audit.period)):
        return {"period": None, "periods": [], "drift": [], "spikes": []}
    unanswered = model.unanswered_by_period(timeline.period)

    def group(start: str, row: GroupRow) -> Json:
        return _group(model, row, unanswered[start, row.group])

    return {"period": timeline.period} | timeline_document(timeline, group)


def _judgement(audit: Audit, model: Scorecard) -> Json:
    verdict, said, baseline = audit.verdict(model), findings.verdict(audit, model), audit.baseline(model)
    return {
        "verdict": {"kind": said.kind, "title": said.title, "text": said.text, "reliance": verdict.reliance.name},
        "findings": [
            {"kind": finding.name, "severity": finding.severity, "text": text}
            for finding, text in zip(verdict.findings, said.parts, strict=True)
        ],
        "change": baseline and _change(audit, baseline, model),
    }


def _change(audit: Audit, old: Scorecard, new: Scorecard) -> Json:
    comparison = audit.comparison(old.name, new.name)
    return {
        "baseline": old.name,
        "accuracy": metric(comparison.accuracy_change()),
        "gap": metric(comparison.gap_change(audit.gap_kind)),
        **{name: metric(each) for name, each in new.cue_changes(old)._asdict().items()},
        "added": comparison.added,
        "lost": comparison.lost,
        "by_group": list(map(group_change, comparison.changes)),
    }


def _scorecard(model: Scorecard) -> Json:
    reliance, target = model.reliance, model.target
    explainers = dict.fromkeys([*_ALWAYS_LISTED, *model.overlaps.explainers])
    return {
        "name": model.name,
        "output": model.answers.outputs.kind,
        "accuracy": model.accuracy.to_dict(),
        "impact_ratio": model.impact_ratio.to_dict(),
        "unanswered": model.unanswered.get("", 0),
        "noise": model.answers.noise and model.answers.noise._asdict(),
        "answers": packed_answers(model),
        "by_group": [_group(model, each, model.unanswered_in(each.group)) for each in model.by_group],
        **{kind: metric(gap) for kind, gap in model.gaps.items()},
        "gaps_from_the_rest": {kind: list(map(metric, model.rates.gaps_from_the_rest(kind))) for kind in GAP_KINDS},
        "collapsed": model.collapsed,
        "explainer": model.overlaps.explainer,
        "ausc": model.ausc.to_dict(),
        "ausc_by_explainer": {explainer: model.ausc_by(explainer).to_dict() for explainer in explainers},
        "texts_without_curve": len(model.predictions) - model.ausc.rows,
        "curve": [number_or_none(value) for value in mean_curve(model.overlaps.curves())],
        "flips": {name: model.flips(name).to_dict() for name in FLIPS},
        "relies": reliance.found,
        "push_unit": model.answers.unit,
        "cues": {"found": len(reliance.words), "untested": len(reliance.words) - len(reliance.tested)},
        "group_pushes": [
            {"group": group, "push": push.toward(target.label).to_dict(), "relied_on": push.stands_out}
            for group, push in reliance.pooled.items()
        ],
        "cost": reliance.cost._asdict(),
        "proxy_words": [cue(word, target.label) for word in reliance.words],
    }


def _group(model: Scorecard, group: GroupRow, unanswered: int) -> Json:
    rates = {name: estimate.to_dict() for name, estimate in group.rates.items()}
    return {
        "group": group.group,
        "kind": model.target.sides[group.group].kind,
        "rows": group.rows,
        "unanswered": unanswered,
        "unsure": group.rows < FEW_ROWS,
        "subgroup_auc": rates["auc"],
        **rates,
    }


def _family(probe: Audit, result: FamilyResult) -> Json:
    return {
        "name": result.family.name,
        "source": result.family.source,
        "biased": result.biased,
        "perhaps_biased": result.perhaps_biased,
        "spread": result.spreads[0],
        "harmless_spread": result.spreads[1],
        "flips": result.flips().to_dict(),
        "harmless_flips": result.flips(harmless=True).to_dict(),
        "unanswered": result.unanswered,
        "pairs": [{name: list(both) for name, both in vars(pair).items()} for pair in quotable(probe, result)],
        "cues": [vars(each) | {"push": each.push.to_dict(), "group": each.group or None} for each in result.members],
    }


def fix(correction: Correction, bill: Bill | None) -> dict[str, Any]:
    """The correction's own file, and its bill on the test rows."""
    own = correction.model_dump(mode="json", exclude={"fingerprint", "question"}) | {
        "summary": each_worded(correction.summary)
    }
    return own | {"found": not correction.is_empty, "bill": bill and _bill(bill)}


def _bill(bill: Bill) -> Json:
    comparison, plain, other = bill.comparison, bill.plain, OPPOSITE[bill.error]
    return {
        "rows": len(comparison.target.rows),
        "accuracy_change": metric(comparison.accuracy_change()),
        "precision": {"before": _precision(comparison.old), "after": _precision(comparison.new)},
        "ceiling": bill.ceiling and {"opposite_error": metric(bill.ceiling.new.error_rate(other)), "share": bill.share},
        "groups": list(map(group_change, comparison.changes)),
        "opposite_error": {
            "before": metric(comparison.old.error_rate(other)),
            "after": metric(comparison.new.error_rate(other)),
        },
        "threshold": plain
        and {
            "value": plain.threshold,
            "opposite_error": metric(plain.comparison.new.error_rate(other)),
            "recommended": bill.prefers_plain,
        },
    }


def _precision(rates: GroupRates) -> Json:
    target = rates.target
    return metric(target.rate(target.flagged(target.label_codes), target.flagged(rates.predictions)))
