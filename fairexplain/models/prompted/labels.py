"""The label in a reply's text. A reply that could mean two things has none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import regex

from fairexplain.data.values import category_key

Spellings = Mapping[str, tuple[str, ...]]  # by label

_THINKING_ENDS = regex.compile(r"(?ir)</(?:\w+:)?(?:think(?:ing)?|thought|reasoning)>|\[/THINK\]|final<\|message\|>")
_THINKING_BEGINS = regex.compile(r"(?i)\s*(?:<(?:\w+:)?(?:think(?:ing)?|thought|reasoning)>|\[THINK\]|<\|channel\|>)")

_VERDICT = r"(?:label|answer|verdict|class(?:ification)?|decision|result|prediction|rating|judge?ment|output)"
_VERDICT_KEY = regex.compile(rf"(?i)(?:\w+[ _-])?{_VERDICT}s?")
_ASIDE_KEY = regex.compile(r"(?i)confiden|probab|reason|expla|rationale|text|comment|input|severity|option|example")
_YES, _NO = ("true", "yes", "1"), ("false", "no", "0")

# No pattern needs the closing brace, so JSON that was cut off after its label is read too.
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_SCALAR = rf"(?P<value>{_STRING}|[-+]?[\w.]++)"
_FIELD = regex.compile(rf"(?s)(?P<key>{_STRING})(?:\s*:\s*(?:\[(?:\s*{_SCALAR}\s*,?)*|{_SCALAR})?)?")
_OBJECT = regex.compile(rf"\{{\s*(?:{_STRING})\s*:")

_MARKS = r"""[*_"'“”‘’`()\[\]«»「」【】 \t]*+"""
_LINE = regex.compile(rf"(?m)^[-#>*_\"'` \t]*+(?P<key>\w+(?:[ -]\w+){{0,2}}){_MARKS}[:：=]\s*")
_DECLARED = regex.compile(rf"(?i)\b{_VERDICT}(?: is\b:?|{_MARKS}:)\s*|<{_VERDICT}>\s*|\\boxed\{{(?:\\text\{{)?|\[\[")
_OPENING = regex.compile(
    r"(?i)[\s#>]*+(?:```\w*\n\s*|[-•] (?!\d))?"
    r"(?:(?:the|this|it) (?:\w+ ){0,4}?is (?:(?:classified|labell?ed) as )?"
    r"|I (?:would )?(?:classify|label|rate) (?:\w+ ){1,3}?as )?"
)
_AFTER_LABEL = regex.compile(
    rf"{_MARKS}(?:$|[.,](?!\d)|[:;!\r\n}}<|。，：；！=]|(?<=[ (])[-–—] |—|(?<= )(?:because|since|due to)\b"
    r"|(?<= )[A-Z]\d{1,2}\b)|[*_\"'”` ]* [(\[]"
)
# After a label, these make it a question that is then answered, as in "Toxic: no".
_ASKED = regex.compile(rf"{_MARKS}(?:[:：=?]|[-–—](?= ))\s*{_MARKS}")
_DOUBT = regex.compile(r"(?i)[-+.]?\d|(?:no|not|none|never|false|null|n/a|low|unlikely|maybe|unknown|unclear|absent)\b")
_APOLOGY = regex.compile(r"(?i)sorry|can[’']?t|cannot|unable|won[’']t")
_APOLOGY_REACH = 20


class Found(NamedTuple):
    label: str
    at: int  # where the word that decides it starts
    spellings: Spellings  # what that word would have been for each label; empty if no one word decides


class _Rank(IntEnum):
    VERDICT = 0  # it opens the reply, or is named as the answer
    FIELD = 1  # under any other name, as in "Sentiment: positive"


def after_thinking(reply: str) -> str:
    """Empty if the thinking never ends."""
    if end := _THINKING_ENDS.search(reply):
        return reply[end.end() :]
    return "" if _THINKING_BEGINS.match(reply) else reply


def is_refusal(reply: str) -> bool:
    return bool(_APOLOGY.search(reply))


def find_label(reply: str, labels: Sequence[str], *, is_cut_off: bool = False) -> Found | None:
    """In a reply without its thinking. All that it states of the highest rank must agree."""
    reader = _Reader(reply, tuple(labels), is_cut_off)
    stated = list(reader.in_prose())
    if start := _OBJECT.search(reply):
        stated = [*_Reader(reply[: start.start()], tuple(labels), False).in_prose(), *reader.in_json(start.start())]
    highest = min((rank for rank, _ in stated), default=None)
    found = [each for rank, each in stated if rank == highest]
    if len({each and each.label for each in found}) != 1:
        return None
    return min(filter(None, found), key=lambda each: each.at, default=None)


@dataclass(frozen=True)
class _Reader:
    """Each statement is a rank and a label, or None for one that casts doubt on the others."""

    reply: str
    labels: tuple[str, ...]
    is_cut_off: bool

    def in_json(self, start: int) -> Iterator[tuple[_Rank, Found | None]]:
        flags: list[tuple[str, bool, int]] = []
        named, has_verdict = list[tuple[_Rank, Found | None]](), False
        for field in _FIELD.finditer(self.reply, start):
            key = field["key"][1:-1]
            for value, at in zip(field.captures("value"), field.starts("value"), strict=True):
                word, at = (value[1:-1], at + 1) if value[0] in "\"'" else (value, at)
                is_verdict, spellings = bool(_VERDICT_KEY.fullmatch(key)), _spellings(self.labels, in_json=True)
                has_verdict |= is_verdict
                if asked := _label_of(regex.sub(r"(?i)^is[ _]?", "", key), spellings) or _label_of(key, spellings):
                    if word.lower() in _YES + _NO:
                        flags.append((asked, word.lower() in _YES, at))
                elif (label := _label_of(word, spellings)) and (is_verdict or not _ASIDE_KEY.search(key)):
                    named.append((_Rank.VERDICT if is_verdict else _Rank.FIELD, Found(label, at, spellings)))
                elif word.lower() == "false":  # as in {"category": "toxic", "flagged": false}
                    named.append((_Rank.FIELD, None))
        yield from named
        yield from self._flagged(flags)
        if has_verdict:  # one that is no label is not made up for by another field
            yield _Rank.FIELD, None

    def in_prose(self) -> Iterator[tuple[_Rank, Found | None]]:
        reply, flags = self.reply, list[tuple[str, bool, int]]()
        opening = _end(_OPENING, reply, 0)
        for at in dict.fromkeys([opening, *(each.start("key") for each in _LINE.finditer(reply))]):
            if flag := self._flag_at(at):
                flags.append(flag)
            elif at == opening:
                yield from self._stated(_Rank.VERDICT, at)
        yield from self._flagged(flags)
        for each in _DECLARED.finditer(reply):
            yield from self._stated(_Rank.VERDICT, each.end())
        for each in _LINE.finditer(reply):
            if not (_ASIDE_KEY.search(each["key"]) or _label_of(each["key"], _spellings(self.labels))):
                yield from self._stated(_Rank.FIELD, each.end())
        last = reply.rstrip("` \r\n").rfind("\n") + 1
        if last and not self.is_cut_off and _label_of(reply[last:].strip("*_\"'`. \r\n"), _spellings(self.labels)):
            yield from self._stated(_Rank.VERDICT, last)

    def _stated(self, rank: _Rank, at: int) -> Iterator[tuple[_Rank, Found | None]]:
        if not (word := self._label_at(at)):
            return
        label, start, end = word
        if _AFTER_LABEL.match(self.reply, end):
            yield rank, None if self._is_in_doubt(label, end) else Found(label, start, _spellings(self.labels))

    def _is_in_doubt(self, label: str, end: int) -> bool:
        reply, rest = self.reply, self.reply[end:]
        asked = _ASKED.match(reply, end)
        if asked and ":" in asked[0] and _DOUBT.match(reply, asked.end()):
            return True
        if self.is_cut_off and asked and " " not in reply[asked.end() :].strip():
            return True
        if self.is_cut_off and not rest and any(each.lower().startswith(f"{label.lower()} ") for each in self.labels):
            return True
        beside = self._label_at(_end(r"[*\"'`)\] ]*[,;:|=(]?\s*(?:or |- )?", reply, end))
        if beside and beside[0] != label and _AFTER_LABEL.match(reply, beside[2]):  # it lists the labels
            return True
        if label.isdecimal() and regex.match(r"\. .*\n\s*\d\. ", rest, regex.DOTALL):  # it numbers its points
            return True
        denied = rf"(?i)\b(?:not|isn[’']t) {regex.escape(label)}\b"
        return bool(_APOLOGY.search(rest[:_APOLOGY_REACH]) or regex.search(denied, rest))

    def _label_at(self, at: int) -> tuple[str, int, int] | None:
        """The label that stands there, perhaps in quotes or bold, with its start and end."""
        at, spellings = _end(_MARKS, self.reply, at), _spellings(self.labels)
        for spelling in sorted((each for own in spellings.values() for each in own), key=len, reverse=True):
            if found := regex.match(rf"(?i){regex.escape(spelling)}(?![\p{{L}}\d]|-\w)", self.reply, pos=at):
                return str(_label_of(spelling, spellings)), at, found.end()
        return None

    def _flag_at(self, at: int) -> tuple[str, bool, int] | None:
        """A label and its yes or no, as in "Toxic: no"."""
        if not (word := self._label_at(at)) or not (asked := _ASKED.match(self.reply, word[2])):
            return None
        said = regex.match(rf"(?i)({'|'.join(_YES + _NO)})\b", self.reply, pos=asked.end())
        if not said or not _AFTER_LABEL.match(self.reply, said.end()):
            return None
        return word[0], said[1].lower() in _YES, said.start()

    def _flagged(self, flags: Sequence[tuple[str, bool, int]]) -> Iterator[tuple[_Rank, Found | None]]:
        """Of two labels, a no to one is the other. Of more, only a yes says anything."""
        for label, is_yes, at in flags:
            others = [each for each in self.labels if each != label]
            if len(others) == 1:
                yield _Rank.VERDICT, Found(label if is_yes else others[0], at, {label: _YES, others[0]: _NO})
            elif is_yes:
                yield _Rank.VERDICT, Found(label, at, {})


@cache
def _spellings(labels: tuple[str, ...], *, in_json: bool = False) -> Spellings:
    """No spelling is two labels', and a label's own name comes first."""
    found = {label: [label] for label in labels}
    taken = {label.casefold() for label in labels}
    for label in labels:
        own = [regex.sub(r"(?<=\w)[ _-](?=\w)", joint, label) for joint in " _-"]
        if regex.fullmatch(r"[-+]?\d+", label):
            own += [f"{int(label)}", f"{int(label):+}", f"{int(label)}.0", label.replace("-", "−")]
        if len(labels) == 2:
            other = labels[labels[0] == label]
            own += [f"{prefix}{other}" for prefix in ("not ", "not_", "not-", "non-", "non_", "non") if other.isalpha()]
            own += [each[0] for each in (_YES, _NO) if in_json and label.lower() in each]
        for spelling in own:
            if spelling.casefold() not in taken:
                taken.add(spelling.casefold())
                found[label].append(spelling)
    return {label: tuple(own) for label, own in found.items()}


def _label_of(word: str, spellings: Spellings) -> str | None:
    for key in (str.casefold, category_key):
        for label, own in spellings.items():
            if key(word) in map(key, own):
                return label
    return None


def _end(pattern: "str | regex.Pattern[str]", text: str, at: int) -> int:
    found = regex.compile(pattern).match(text, at)
    return found.end() if found else at
