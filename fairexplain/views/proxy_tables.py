"""One model's proxy words, with examples."""

from collections.abc import Sequence

import pandas as pd

from fairexplain.data.identity import IdentityTerms
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.proxies import FEWEST_TEXTS, ProxyWord
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.views.table import Cell, Table, estimate_cell


def headline(model: Scorecard) -> str:
    if not model.proxy_words:
        return f"No word clearly reveals the group in {FEWEST_TEXTS} or more test texts, so there is none to test."
    revealing = f"of the {len(model.proxy_words)} words that reveal the group"
    if not (relied := model.relied_on):
        together = f", though it does on those for {model.joint_push[0]} taken together" if model.joint_push else ""
        return f"{model.name} clearly leans on no single one {revealing}{together}."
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
            Cell("yes" if word.relied_on else "unproven", strong=word.relied_on),
        ]
        for word in words
    ]
    return Table(["Word", "Kind", "Texts", "Group", "Reveals", "Toward", "Moves", "Relied on"], rows)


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
