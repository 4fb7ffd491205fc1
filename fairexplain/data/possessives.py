"""Whether "her" or "his" stands before a noun, judged from the words beside it."""

from collections.abc import Sequence

from fairexplain.data.words import Word, word_list


def _words(listed: str) -> frozenset[str]:
    return frozenset(word_list([listed]))


# No noun phrase starts with these: "told her that", "his to keep", "saw her yesterday".
_NEVER_OWNED = _words(
    "a an the this that these those to of in on at by for from with without about as into onto over off out up down "
    "away and or nor but so because if unless although when whenever while than what how why where who which whether "
    "is was are were has had would could should again too now then here there not no i you he she it we they me him "
    "us them my your his her our their some any all both each another enough anymore alone yet either though before "
    "after like through around until since during against across along among behind between near toward towards "
    "under upon via despite yesterday today tomorrow tonight twice always never ever often sometimes soon already "
    "anyway instead somewhere anywhere everywhere nowhere something anything everything nothing someone anyone "
    "be been come go get know see say speak think feel leave take make keep tell understand believe decide choose "
    "realize realise die eat sit do"
)
# These describe a noun if one follows, and otherwise belong to the verb: "her happy face", but "made her happy".
_MODIFIERS = _words(
    "very quite really more most less much well once later earlier outside inside happy sad angry mad proud sick "
    "crazy safe free right wrong pretty beautiful stupid cute nice good bad sorry afraid dead alive"
)
_NOUNS_IN_LY = _words("family belly ally reply bully rally folly jelly lily supply assembly monopoly butterfly fly")
_TIMES = _words("night week weekend month year time day morning evening summer winter spring fall autumn")
# After these verbs "her" is the object of what follows: "made her cry", "take her home", "call her back".
_COMPLEMENTS = (
    (
        _words("let lets make makes made making help helps helped see saw seen hear heard watch watched"),
        _words("cry laugh smile look talk work stay run walk sing sleep win lose stop try live play wait find want"),
    ),
    (
        _words("take takes took taking bring brought send sent drive drove walk walked call called want get got pay"),
        _words("home back"),
    ),
)


def is_possessive(words: Sequence[Word], position: int) -> bool:
    word, following = words[position], list(words[position + 1 : position + 7])
    keys = [each.key for each in following]
    if keys[:1] in (["or"], ["and"], ["/"]) and keys[1:2] in (["her"], ["his"]):  # "his or her car"
        return _starts_noun(following[2:])
    if len(keys) > 1 and keys[0] in "\"'“\u2018($#" and word.end < following[0].start:
        following = following[1:]
    if word.key == "her":
        verb = words[position - 1].key if position else ""
        if any(verb in verbs and complements.intersection(keys[:1]) for verbs, complements in _COMPLEMENTS):
            return False
        if keys[:1] in (["last"], ["next"], ["every"]) and _TIMES.intersection(keys[1:2]):
            return verb in ("", "on", "in", "was", "is", "of", "during", "spent")  # "on her last day"
    return _starts_noun(following)


def _starts_noun(words: Sequence[Word]) -> bool:
    if not words or not words[0].text[0].isalnum():
        return False
    first, rest = words[0], words[1:]
    if len(rest) > 1 and rest[0].key == "-" and first.end + 1 == rest[1].start:  # "her in-laws"
        return True
    if first.key in ("will", "can"):  # "against her will", but "his will be next"
        return not (rest and rest[0].is_term) or rest[0].key in ("and", "to", "of", "is", "was")
    if first.key in _NEVER_OWNED:
        return False
    if first.key in _MODIFIERS or (first.key.endswith("ly") and first.key not in _NOUNS_IN_LY):
        joined = len(rest) > 2 and rest[0].key in (",", "and") and rest[1].key in _MODIFIERS  # "her nice, safe car"
        return _starts_noun(rest[1:] if joined else rest)
    return True
