"""A prompted model behind an OpenAI-compatible server, named by a TOML file."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairexplain.data.splits import text_hash
from fairexplain.errors import FairexplainError, naming
from fairexplain.models.cache import cached_if_paid
from fairexplain.models.functions import FunctionPredictor
from fairexplain.models.prompted.outcomes import TRIAL, Outcome, commonest_shapes, wrong_set_up
from fairexplain.models.prompted.settings import Settings
from fairexplain.models.replies import Reply
from fairexplain.models.responders import Part, Source
from fairexplain.records import Note, note

if TYPE_CHECKING:
    from fairexplain.models.prompted.chat import Chat

_MOST_FAILURES_AT_FIRST, _MOST_FAILURES_IN_A_ROW = 3, 8
_FEWEST_WITH_PROBABILITIES = 3 / 4  # of the trial's answers


@dataclass(eq=False)
class Endpoint(Source):
    """Its first texts are a trial. That shows whether it is set up rightly, and whether it gives probabilities."""

    settings: Settings
    _trial: list[Outcome] = field(default_factory=list, init=False)
    _gives_probabilities: bool | None = field(default=None, init=False)
    _dropped_probabilities: bool = field(default=False, init=False)
    _lapses: list[Outcome] = field(default_factory=list, init=False)
    _replied_to: str | None = field(default=None, init=False)  # the last text that the server took
    _failures_in_a_row: int = field(default=0, init=False)

    def replies(self, texts: Sequence[str], *, again: bool = False) -> Iterator[Part]:
        # Not the first rows, which in a sorted table may all be of the kind that a provider filters.
        room = TRIAL - len(self._trial)
        tried = dict.fromkeys(sorted(texts, key=text_hash)[:room] if room else ())
        with naming(self.name):
            yield from self._on_trial(list(tried))
            for text, outcome in self._outcomes([text for text in texts if text not in tried]):
                yield from self._parts({text: outcome})

    def as_function(self) -> Callable[[list[str]], Any]:
        def in_order(texts: list[str]) -> list[Reply]:
            parts = self.replies(list(dict.fromkeys(texts)))
            replies = {text: reply for part in parts for text, reply in part.replies.items()}
            return [replies[text] for text in texts]

        return in_order

    @property
    def silence(self) -> str:
        cause = wrong_set_up(self._lapses, self.settings.labels) if self._lapses else ""
        return f"{self.name} gave no answer for any text. {cause}".strip()

    def notes(self, model: str) -> list[Note]:
        found = []
        if self._lapses:
            counts = dict(sorted(Counter(str(each.lapse) for each in self._lapses).items()))
            cause = next((each.shown for each in self._lapses if each.lapse == "failed"), "")
            found.append(note("lapses", model=model, counts=counts, shapes=commonest_shapes(self._lapses), cause=cause))
        if self._dropped_probabilities:
            found.append(note("labels_only", model=model))
        if self._trial and "temperature" in self.settings.preferred.keys() - self._chat.parameters.keys():
            found.append(note("no_temperature", model=model))
        return found

    @cached_property
    def _chat(self) -> "Chat":
        from fairexplain.models.prompted.chat import Chat  # the client takes a second to import

        return Chat(self.settings)

    def _on_trial(self, texts: Sequence[str]) -> Iterator[Part]:
        outcomes: dict[str, Outcome] = {}
        try:
            for text, outcome in self._outcomes(texts):
                outcomes[text] = outcome
        except FairexplainError:
            yield from self._parts({text: each for text, each in outcomes.items() if each.label})
            raise
        trial = [*self._trial, *outcomes.values()]
        if outcomes and len(trial) == TRIAL and (problem := wrong_set_up(trial, self.settings.labels)):
            raise FairexplainError(problem)
        self._trial = trial
        yield from self._parts(outcomes)

    def _parts(self, outcomes: Mapping[str, Outcome]) -> Iterator[Part]:
        """Among probabilities a bare label would count as a certainty, so a model gives the one or the other."""
        has_shares = [bool(each.shares) for each in outcomes.values() if each.label]
        if has_shares and self._gives_probabilities is None:
            self._gives_probabilities = sum(has_shares) >= _FEWEST_WITH_PROBABILITIES * len(has_shares)
        self._dropped_probabilities |= any(has_shares) and not self._gives_probabilities
        for text, outcome in outcomes.items():
            if outcome.label and self._gives_probabilities and not outcome.shares:
                outcome = Outcome(lapse="no_probabilities")
            if outcome.lapse:
                self._lapses.append(outcome)
                yield Part({text: None}, is_final=outcome.is_the_models)
            elif self._gives_probabilities:
                yield Part({text: outcome.shares})
            else:
                yield Part({text: {label: int(label == outcome.label) for label in self.settings.labels}})

    def _outcomes(self, texts: Sequence[str]) -> Iterator[tuple[str, Outcome]]:
        """As they come. One text at a time until the server has taken a request, so that a refusal is paid for once."""
        waiting, asked, stop = iter(texts), dict[Future[Outcome], str](), None
        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            while texts:
                room = 0 if stop else (self.settings.concurrency if self._chat.is_settled else 1) - len(asked)
                asked |= {pool.submit(self._chat.ask, text): text for text in islice(waiting, room)}
                if not asked:
                    break
                for done in wait(asked, return_when=FIRST_COMPLETED).done:
                    text, outcome = asked.pop(done), done.result()
                    if not stop and self._ends_the_run(text, outcome):
                        stop = outcome.shown
                    yield text, outcome
        if stop:
            self._failures_in_a_row = 0
            kept = " The answers so far are kept, for the next run." if self._replied_to is not None else ""
            raise FairexplainError(stop + kept)

    def _ends_the_run(self, text: str, outcome: Outcome) -> bool:
        if outcome.lapse != "failed":
            self._failures_in_a_row = 0
            if outcome.is_the_models or self._replied_to is None:
                self._replied_to = text
            return False
        self._failures_in_a_row += 1
        if self._replied_to is None or outcome.is_fatal:
            return outcome.is_fatal or self._failures_in_a_row >= _MOST_FAILURES_AT_FIRST
        if self._failures_in_a_row < _MOST_FAILURES_IN_A_ROW:
            return False
        # The edits of one text come in a row, so it may be that text which the server drops, and not every one.
        self._failures_in_a_row = 0
        return self._chat.ask(self._replied_to).lapse == "failed"


def read_endpoint(path: Path) -> FunctionPredictor:
    own = Settings.read(path)
    endpoint = Endpoint(
        own,
        name=path.stem,
        key=own.model_dump_json(),
        is_paid=True,
        repeats=own.repeats,
        outputs=own.labels,
        asks_for_scores=bool((own.preferred | own.chosen).get("logprobs")),
    )
    return FunctionPredictor(path.stem, cached_if_paid(endpoint))
