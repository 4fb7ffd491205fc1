"""English terms that name a group outright, and swapping them for another group's."""

from collections.abc import Iterable
from functools import cache
from itertools import permutations

from fairexplain.data.edits import match_case, replace_words
from fairexplain.data.possessives import is_possessive
from fairexplain.data.words import split_words, word_key, word_list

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
# Names that groups have and texts don't, as sets that point to an attribute when all of one is there.
_GROUP_NAMES = (
    "m/f m/w h/f gender sex fem masc",
    "b/w race ethnicity aae aave nonwhite poc",
    "religion",
    "sexuality orientation",
    "age old",
)
_TWINS = [
    {term: twin for pair in pairs.split() for term, twin in permutations(pair.split("/"))} for pairs, _ in _ATTRIBUTES
]


class IdentityTerms:
    """The terms of each attribute that a study's group names point to, or of every attribute if none does."""

    def __init__(self, groups: Iterable[str] = ()) -> None:
        names = set(word_list(groups))
        self._named = [number for number in range(len(_ATTRIBUTES)) if _points_to(names, number)]
        self.terms = word_list(
            part for number in self._named or range(len(_ATTRIBUTES)) for part in _ATTRIBUTES[number]
        )

    def swap(self, text: str) -> str:
        """Keeps case and grammar: "His car" becomes "Her car", and "an African" becomes "a European"."""
        words = split_words(text)
        stems = [word.key.partition("'")[0] for word in words]
        twins, replacements = self._twins(stems), {}
        for position, (word, stem) in enumerate(zip(words, stems, strict=True)):
            if stem not in twins:
                continue
            twin = twins[stem]
            if stem in ("her", "his") and is_possessive(words, position):
                twin = "his" if stem == "her" else "her"
            replacements[word] = match_case(twin, word.text[: len(stem)]) + word.text[len(stem) :]
            if position and (before := words[position - 1]).key in ("a", "an"):
                article = "an" if twin[0] in "aeiou" and not twin.startswith("eu") else "a"
                replacements[before] = match_case(article, before.text * (1 + word.text.isupper()))
        return replace_words(text, replacements)

    def _twins(self, stems: list[str]) -> dict[str, str]:
        """Where the groups name no attribute, one is swapped in each text, so that a change has one cause."""
        if self._named:
            return {term: twin for number in self._named for term, twin in _TWINS[number].items()}
        return next((twins for twins in _TWINS if not twins.keys().isdisjoint(stems)), {})


def is_identity_term(key: str, terms: Iterable[str]) -> bool:
    return key.partition("'")[0] in terms


def _points_to(names: set[str], attribute: int) -> bool:
    signs = [*_terms_of(attribute), *_GROUP_NAMES[attribute].split()]
    return any(names.issuperset(sign.split("/")) for sign in signs)


@cache
def _terms_of(attribute: int) -> tuple[str, ...]:
    return word_list(_ATTRIBUTES[attribute])


def naming_terms(groups: Iterable[str]) -> set[str]:
    """The words that name one of these groups, or a member of one: identity terms, and the groups' own names."""
    names = [word_key(group) for group in groups]
    return {
        *IdentityTerms(names).terms,
        *(name + ending for name in names if len(split_words(name)) == 1 for ending in ("", "s")),
    }
