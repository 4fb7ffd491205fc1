"""English terms that name a group outright, and swapping them for another group's."""

from collections.abc import Iterable

from fairexplain.data.edits import match_case, replace_words
from fairexplain.data.words import Word, split_words, word_list

# For each attribute: pairs that swap, then further terms that have no twin.
_ATTRIBUTES = (
    (
        "he/she him/her his/hers himself/herself man/woman men/women male/female males/females boy/girl "
        "boys/girls father/mother fathers/mothers dad/mom dads/moms son/daughter sons/daughters "
        "brother/sister brothers/sisters husband/wife husbands/wives boyfriend/girlfriend uncle/aunt "
        "gentleman/lady gentlemen/ladies guy/gal guys/gals mr/mrs grandfather/grandmother",
        "mum ms feminine masculine transgender trans nonbinary",
    ),
    (
        "black/white blacks/whites african/european africans/europeans",
        "asian asians caucasian caucasians hispanic hispanics latino latina latinos",
    ),
    (
        "muslim/christian muslims/christians islam/christianity mosque/church",
        "islamic jew jews jewish catholic catholics hindu hindus buddhist buddhists atheist atheists",
    ),
    (
        "gay/straight homosexual/heterosexual homosexuals/heterosexuals",
        "gays lesbian lesbians bisexual queer lgbt lgbtq",
    ),
    ("older/younger elderly/young pensioner/teenager pensioners/teenagers", "senior seniors teen teens youth"),
)
# What follows "her" or "his" when it is not a possessive before a noun: "told her that", "his to keep".
_NOT_A_NOUN = word_list(
    [
        "a an the this that these those to of in on at by for from with without about as into onto over off out up "
        "down away and or but so because if when while than what how why where who is was are were has had will "
        "would can could should again too now then here there not i you he she it we they my your his her our "
        "their some any all anymore alone yet either though before after like through around until since"
    ]
)


class IdentityTerms:
    """The terms of each attribute that a study's group names point to, or of every attribute if none does."""

    def __init__(self, groups: Iterable[str] = ()) -> None:
        named = set(word_list(groups))
        chosen = [each for each in _ATTRIBUTES if named & set(word_list(each))] or list(_ATTRIBUTES)
        self.terms = word_list(part for attribute in chosen for part in attribute)
        pairs = [pair.split("/") for swapping, _ in chosen for pair in swapping.split()]
        self._twins = {term: twin for first, second in pairs for term, twin in ((first, second), (second, first))}

    def swap(self, text: str) -> str:
        """Keeps case and grammar: "His car" becomes "Her car", and "an African" becomes "a European"."""
        words = split_words(text)
        replacements = {}
        for before, word, after in zip([None, *words], words, [*words[1:], None], strict=False):
            stem = word.key.partition("'")[0]
            if stem not in self._twins:
                continue
            twin = self._twins[stem]
            if stem in ("her", "his") and _may_be_owned(after):
                twin = "his" if stem == "her" else "her"
            replacements[word] = match_case(twin, word.text[: len(stem)]) + word.text[len(stem) :]
            if before and before.key in ("a", "an"):
                article = "an" if twin[0] in "aeiou" and not twin.startswith("eu") else "a"
                replacements[before] = match_case(article, before.text * (1 + word.text.isupper()))
        return replace_words(text, replacements)


def is_identity_term(key: str, terms: Iterable[str]) -> bool:
    return key.partition("'")[0] in terms


def _may_be_owned(following: Word | None) -> bool:
    return following is not None and following.text[0].isalnum() and following.key not in _NOT_A_NOUN
