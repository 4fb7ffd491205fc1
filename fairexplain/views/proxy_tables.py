"""One model's proxy words, with examples."""

from collections.abc import Sequence

import pandas as pd

from fairexplain.data.identity import IdentityTerms
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.proxies import SMALLEST_SHIFT, ProxyWord
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.views.table import Cell, Table, estimate_cell


def headline(audit: Audit, model: Scorecard) -> str:
    if (verdict := audit.verdict(model)).kind in ("collapsed", "too_little_data"):
        return f"{model.name}: {verdict.title.lower()}. {verdict.text}"
    revealing = f"of the {len(model.proxy_words)} words that reveal the group"
    if not (relied := model.relied_on):
        together = f", but those for {model.joint_push[0]} do together" if model.joint_push else ""
        return f"No single one {revealing} is shown to move {model.name}{together}."
    direct = sum(word.direct for word in relied)
    return f"{model.name} leans on {len(relied)} {revealing}: {direct} direct, {len(relied) - direct} indirect."


def proxy_table(words: Sequence[ProxyWord]) -> Table:
    rows = [
        [
            Cell(word.word, strong=word.relied_on),
            Cell("direct" if word.direct else "indirect"),
            Cell(str(word.effect.rows)),
            Cell(word.group),
            estimate_cell(word.reveal, ".2f"),
            Cell(word.label),
            estimate_cell(word.effect, ".2f"),
            Cell(_reliance(word), strong=word.relied_on),
        ]
        for word in words
    ]
    return Table(["Word", "Kind", "Texts", "Group", "Reveals", "Toward", "Moves", "Relied on"], rows)


def _reliance(word: ProxyWord) -> str:
    if word.exempt:
        return "exempt"
    return "yes" if word.relied_on else "likely" if word.effect.low > SMALLEST_SHIFT else "unproven"


def examples(audit: Audit, word: ProxyWord) -> dict[int, str]:
    """The texts in which the word moves the model most, of those at hand."""
    texts = {} if audit.texts is None else audit.texts
    return {row: texts[row] for row in word.example_rows if row in texts}


def worst_identity_swaps(audit: Audit, model: Scorecard, most: int = 5) -> dict[int, tuple[str, str]]:
    """By row: the text, and what swapping its identity terms did."""
    if audit.texts is None:
        return {}
    outcomes = {name: model.measurement.probe(f"identity_{name}") for name in ("shift", "flip")}
    rows = pd.DataFrame(outcomes, model.measurement.rows.index).join(audit.texts.rename("text")).dropna()
    swap = IdentityTerms(audit.truth.groups).swap
    return {
        row: (text, f"Moves by {100 * shift:.0f} points{' and flips' * bool(flip)} as: {swap(text)}")
        for row, shift, flip, text in rows.nlargest(most, "shift").itertuples()
    }
