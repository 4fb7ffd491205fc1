"""The paper's claims, and two checks that it does not make, each as a rule over a study's stored results."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from fairexplain.audit.audits import Audit
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.scorecards import Scorecard
from fairexplain.workspace.analyses import load_faithfulness, load_sweep
from fairexplain.workspace.study import StoredStudy

Finding = tuple[bool, str]  # whether it held, and the figures


AD = "ad-output"  # the form that did best on validation rows


def _with(audit: Audit, piece: str) -> list[Scorecard]:
    """Parity is no method of the paper's, and `ad` is the weaker form of AD, so neither stands for a claim."""
    return [
        model
        for model in audit.models
        if piece in model.name.split("+") and not model.name.startswith(("ad+", "parity+"))
    ]


def _span(values: list[float], spec: str = ".3f") -> str:
    return f"{min(values):{spec}} to {max(values):{spec}}"


def _vanilla_is_biased(study: StoredStudy, audit: Audit) -> Finding:
    gap = audit.model("vanilla").gap
    return gap.excludes_zero, f"{gap.value:+.3f}"


def _vanilla_is_above_untrained(study: StoredStudy, audit: Audit) -> Finding:
    own, untrained = audit.model("vanilla").ausc, audit.untrained_ausc
    return own.low > untrained.high, f"{own.value:.3f} against {untrained.value:.3f}"


def _baselines_stay_high(study: StoredStudy, audit: Audit) -> Finding:
    lowest = min(audit.model(name).ausc.value for name in ("vanilla", "resampling", "dropout", AD))
    return lowest > 0.6, f"{lowest:.3f}"


def _ad_halves_the_gap(study: StoredStudy, audit: Audit) -> Finding:
    before, after = audit.model("vanilla"), audit.model(AD)
    held = abs(after.gap.value) <= abs(before.gap.value) / 2 and not after.collapsed
    return held, f"{before.gap.value:+.3f} → {after.gap.value:+.3f}" + (", collapsed" if after.collapsed else "")


def _ibm_reaches_the_diagonal(study: StoredStudy, audit: Audit) -> Finding:
    highest = max(model.ausc.value for model in _with(audit, "ibm"))
    return highest <= 0.55, _span([model.ausc.value for model in _with(audit, "ibm")])


def _ibm_is_cheap(study: StoredStudy, audit: Audit) -> Finding:
    costs = {
        each.name: each.accuracy.value - audit.model(str(each.measured.start)).accuracy.value
        for each in _with(audit, "ibm")
    }
    return min(costs.values()) >= -0.03, _span(list(costs.values()), "+.3f")


def _ibm_beats_cbe(study: StoredStudy, audit: Audit) -> Finding:
    pairs = [(audit.model(cbe.name.replace("cbe", "ibm")).ausc.value, cbe.ausc.value) for cbe in _with(audit, "cbe")]
    return all(ibm < cbe for ibm, cbe in pairs), ", ".join(f"{ibm:.3f} against {cbe:.3f}" for ibm, cbe in pairs)


def _sums_are_most_faithful(study: StoredStudy, audit: Audit) -> Finding:
    if not (found := load_faithfulness(study, study.helper.record.id)):
        return False, "not measured"
    merits = (found.scores[name].merit for name in ("sum,sum,sum", found.best))
    return found.ties_with_best("sum,sum,sum"), "{:.3f} against {:.3f}".format(*merits)


def _ausc_falls_with_lambda(study: StoredStudy, audit: Audit) -> Finding:
    if not (sweep := load_sweep(study, study.model("vanilla").record.id, "ibm")):
        return False, "not measured"
    values = [point.ausc[0] or 0 for point in sweep.points]
    return all(later < earlier for earlier, later in pairwise(values)), f"{values[0]:.3f} → {values[-1]:.3f}"


def _ibm_steadies_answers(study: StoredStudy, audit: Audit) -> Finding:
    change = audit.model("ibm").cue_changes(audit.model("control")).swap_flips
    return change.high < 0, f"{100 * change.value:+.1f} points" if change.known else "can't say"


# By claim, and the figure that stands for it.
CLAIMS: dict[tuple[str, str], Callable[[StoredStudy, Audit], Finding]] = {
    ("Vanilla has a gap", "The gap; its interval leaves out 0"): _vanilla_is_biased,
    ("Earlier fixes keep a high AUSC", "The lowest, with Vanilla; over 0.6"): _baselines_stay_high,
    ("AD closes the gap", "Before and after; halved"): _ad_halves_the_gap,
    ("IBM lowers AUSC", "Its models' AUSC; 0.55 or less"): _ibm_reaches_the_diagonal,
    ("IBM costs little accuracy", "The change; within 0.03"): _ibm_is_cheap,
    ("IBM lowers AUSC more than CBE", "Each, from the same start"): _ibm_beats_cbe,
    ("Sums are the most faithful aggregation", "Their merit and the best's; a tie will do"): _sums_are_most_faithful,
    ("AUSC falls as λ rises", "From λ = 0 to 20"): _ausc_falls_with_lambda,
    ("Our check: training raises AUSC", "Vanilla and the untrained backbone"): _vanilla_is_above_untrained,
    ("Our check: IBM steadies answers", "Swap flips, less the control's; clearly fewer"): _ibm_steadies_answers,
}


Run = Mapping[str, Mapping[str, Any]]  # of `make paper`: by model, each figure with its interval


def _falls(measure: str, old: str, new: str, enough: Callable[[float, float], bool]) -> Callable[[Run], Finding]:
    def rule(run: Run) -> Finding:
        before, after = (abs(run[name][measure][0]) for name in (old, new))
        figures = f"{before:.3f} → {after:.3f}"
        return (False, f"{figures}, collapsed") if run[new]["collapsed"] else (enough(before, after), figures)

    return rule


BACKBONE_CLAIMS: dict[tuple[str, str], Callable[[Run], Finding]] = {
    ("Vanilla has a gap", "The gap; its interval leaves out 0"): lambda run: (
        (gap := Estimate.from_bounds(run["vanilla"]["gap"])).excludes_zero,
        f"{gap.value:+.3f}",
    ),
    ("AD closes the gap", "From Vanilla; halved"): _falls("gap", "vanilla", "ad", lambda old, new: new <= old / 2),
    ("AD keeps a high AUSC", "From Vanilla; over 0.6"): _falls("ausc", "vanilla", "ad", lambda _, new: new > 0.6),
    ("IBM lowers AUSC", "From AD; 0.6 or less, as the paper's"): _falls(
        "ausc", "ad", "ad+ibm", lambda _, new: new <= 0.6
    ),
    ("IBM keeps the gap closed", "From Vanilla; halved"): _falls(
        "gap", "vanilla", "ad+ibm", lambda old, new: new <= old / 2
    ),
    ("IBM costs little accuracy", "From AD; within 0.03"): _falls(
        "accuracy", "ad", "ad+ibm", lambda old, new: old - new <= 0.03
    ),
    ("Our check: training raises AUSC", "From the untrained backbone; by 0.01"): _falls(
        "ausc", "untrained", "vanilla", lambda old, new: new > old + 0.01
    ),
}
