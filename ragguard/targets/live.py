"""Plays a suite's conversations to a live app, several at a time, reads its replies, and stops early if it is down."""

from __future__ import annotations

import json
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Annotated, Any, ClassVar, Protocol

from msgspec import Meta, structs

from ragguard.core import limits
from ragguard.core.reply_parts import UnreadableError, reply_parts
from ragguard.core.rows import Case, Message, Reply, Retrieved
from ragguard.core.settings import Concurrency, Seconds
from ragguard.core.wording import quote
from ragguard.load.input_file import without_surrogates
from ragguard.load.retrieved import named_pieces, parse_retrieved
from ragguard.system.parallel import exit_on_termination, in_threads
from ragguard.system.privacy import without_details
from ragguard.system.secrets import scrub
from ragguard.targets import Advance, Answerer, Ask, TargetContext

SUSPICIOUS_STREAK = 3
SAME_ERROR_STREAK = 25  # an app that answers, but always with one error, has lost its key or its database
_MASKED = 64 * limits.KIB  # far more than is ever shown
FEW_CASES = 5  # with no more left, asking them all costs about as much as probing

Session = dict[str, Any]  # what an app needs in order to go on with one conversation, such as its id there


class AppError(Exception):
    """The app is there, but gave no usable reply to this question. The message holds no secret."""


class OutageError(AppError):
    """A failure that a dead app would give too: a crash, a hang, a refused connection or key."""


class UnreachableError(OutageError):
    """No reply came at all."""


class LostTurnError(OutageError):
    """A passing fault met a turn that the app may have stored. The conversation may be begun anew, `replays` times."""

    def __init__(self, message: str, replays: int) -> None:
        super().__init__(message)
        self.replays = replays


class StartError(AppError):
    """The app cannot be started, so no other question would fare better."""


def masked(said: Any) -> str:
    """What an app or a server said, without secrets or personal details. A piece of one could no longer be found."""
    text = said.decode("utf-8", "replace") if isinstance(said, bytes) else said
    return without_details(scrub((text if isinstance(text, str) else json.dumps(text, ensure_ascii=False))[:_MASKED]))


def shown(said: Any) -> str:
    """The same, fit to stand in a message."""
    return quote(masked(said), 300)


class App(Protocol):
    def ask(self, case: Case, session: Session, *, probe: bool = False) -> Reply:
        """Put one question to the app, or raise AppError. Many threads call this at once.

        A `probe` tests whether the app is down, so it must not wait behind questions that hang.
        """

    def close(self) -> None:
        """Stop everything that the app started, even while questions are in flight. May be called twice."""


class LiveTarget(Answerer, frozen=True):
    timeout: Seconds = 60  # seconds to wait for one reply
    concurrency: Concurrency = 1  # how many questions may be under way at once
    repeats: Annotated[int, Meta(ge=1, le=100)] = 1  # how often each question is asked

    live: ClassVar[bool] = True

    def connect(self, context: TargetContext) -> App:
        raise NotImplementedError

    @contextmanager
    def open(self, context: TargetContext) -> Iterator[Ask]:
        with exit_on_termination(), closing(self.connect(context)) as app:
            yield partial(self.ask_all, app)

    @property
    def times(self) -> int:
        return self.repeats

    def ask_all(self, app: App, cases: Sequence[Case], times: int, advance: Advance) -> list[list[Reply]]:
        replies: list[list[Reply]] = [[] for _ in cases]
        places: dict[object, list[int]] = {}
        for at, case in enumerate(cases):
            places.setdefault((case.file, case.conversation) if case.conversation else at, []).append(at)
        groups = [sorted(group, key=lambda at: cases[at].turn) for group in places.values()]
        work = _Round(app, [[cases[at] for at in group] for group in groups], times)
        for index, plays in in_threads(work.finish_next, range(len(groups)), self.concurrency):
            for turn, at in enumerate(groups[index]):
                replies[at] = [played[turn] for played in plays]
            advance(len(groups[index]))
        return replies


class _Round:
    """Hands out the conversations, and tells a dead app from a working one that meets several bad ones in a row.

    A lone case is a conversation of one turn. Each playing of one gives a reply for each of its turns.
    """

    def __init__(self, app: App, conversations: Sequence[Sequence[Case]], repeats: int) -> None:
        self._app = app
        self._conversations = conversations
        self._repeats = repeats
        self._lock = threading.Lock()
        self._pending = deque(range(len(conversations)))
        self._asked_early: dict[int, list[list[Reply]]] = {}
        self._answered: Sequence[Case] | None = None  # the last conversation that got its replies
        self._outages: list[str] = []  # in a row
        self._recent_errors: deque[str | None] = deque(maxlen=SAME_ERROR_STREAK)
        self._down: str | None = None

    def finish_next(self, _turn: int) -> tuple[int, list[list[Reply]]]:
        """The position and replies of the next conversation."""
        with self._lock:  # held while probing, so that no new case is asked of a doubtful app
            if self._down is None and len(self._outages) >= SUSPICIOUS_STREAK and len(self._pending) > FEW_CASES:
                self._probe()
            index = self._pending.popleft()
        if index in self._asked_early:
            return index, self._asked_early.pop(index)
        if self._down is not None:
            return index, [self._abandoned(self._conversations[index])] * self._repeats
        return index, self._ask(self._conversations[index], self._repeats)

    def _abandoned(self, turns: Sequence[Case]) -> list[Reply]:
        return [Reply(error=f"the app is down, so the run ended early: {self._down}")] * len(turns)

    def _probe(self) -> None:
        """Try a question that worked before, then some from elsewhere in the suite. If all fail, the app is down."""
        last = len(self._pending) - 1
        elsewhere = [self._pending[at] for at in (last, last // 2, last // 4)]
        if self._answered is not None:
            self._ask(self._answered, 1, probe=True)
            del elsewhere[1:]
        for index in elsewhere:
            if self._outages and index not in self._asked_early:
                self._asked_early[index] = self._ask(self._conversations[index], self._repeats, probe=True)
        if len(outages := self._outages) >= SUSPICIOUS_STREAK:
            self._down = self._down or outages[-1]
            self._app.close()

    def _ask(self, turns: Sequence[Case], times: int, *, probe: bool = False) -> list[list[Reply]]:
        try:
            played = [_play(turns, self._app, probe) for _ in range(times)]
        except StartError as error:
            self._down = self._down or str(error)
            return [self._abandoned(turns)] * times
        plays = [replies for replies, _ in played]
        all_outages = all(isinstance(error, OutageError) for _, error in played)
        last_error = plays[-1][0].error  # an app that answered one turn is not down
        self._recent_errors.append(last_error)
        if last_error and (all_outages or list(self._recent_errors).count(last_error) == SAME_ERROR_STREAK):
            self._outages.append(last_error)
        else:
            self._outages = []
            self._answered = self._answered if last_error else turns[:1]
        return plays


def _play(turns: Sequence[Case], app: App, probe: bool, replayed: int = 0) -> tuple[list[Reply], AppError | None]:
    """A reply for each of `turns`, and what ended them early. The conversation is always played from its start."""
    last, ids = turns[-1], {case.turn: case.id for case in turns}
    history, session, replies, failure = last.history, Session(), [], None
    for turn, question in enumerate((*last.earlier, last.question), 1):
        name = ids.get(turn, f"{last.conversation}.{turn}") if last.conversation else last.id
        asked = structs.replace(last, id=name, question=question, history=history, earlier=())
        try:
            reply = app.ask(asked, session, probe=probe)
        except StartError:
            raise
        except AppError as error:
            if isinstance(error, LostTurnError) and replayed < error.replays:
                return _play(turns, app, probe, replayed + 1)
            reply, failure = Reply(error=str(error)), error
        reply.history = history
        replies.append(reply)
        if failure:
            break
        history += (Message("user", question), *([Message("assistant", reply.answer)] if reply.answer else ()))
    failed = Reply(error=f"turn {len(replies)} of its conversation got no reply: {failure}")
    return [replies[at] if (at := len(case.earlier)) < len(replies) else failed for case in turns], failure


def read_reply(value: Any, seconds: float) -> Reply:
    """`value` is an app's JSON. Raises AppError: nothing at all is an error, never an abstention."""
    first_token = _amount(value.get("first_token")) if isinstance(value, dict) else None
    if isinstance(value, dict) and "retrieved" in value:  # our own form, in which no other key is the answer
        own = {key: value.get(key) for key in ("answer", "retrieved", "tool_results", "error", "tokens")}
        value = {**own, "raw": value}
    try:
        parts = reply_parts(value)
    except (UnreadableError, RecursionError) as error:
        raise AppError(f"the app's reply cannot be read: {shown(str(error))}") from None
    if said := parts.get("error"):
        raise AppError(f"the app failed: {shown(said)}")
    answer, documents, cut_off = parts["answer"], parts.get("retrieved"), parts.get("cut_off", False)
    if not isinstance(answer, str | None):
        raise AppError(f"the app's answer is not text: {shown(answer)}")
    if documents is None and not (answer or "").strip() and not cut_off:
        raise AppError("the app gave neither an answer nor retrieved")
    tokens = _amount(parts.get("tokens"))
    return Reply(
        retrieved=None if documents is None else _documents(documents),
        # JSON can carry half of a surrogate pair, as when JavaScript cuts an emoji between two events. UTF-8 cannot.
        answer=answer and without_surrogates(answer),
        seconds=seconds,
        tokens=None if tokens is None else round(tokens),
        first_token=first_token,
        cut_off=cut_off,
    )


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 2**53 else None


def _documents(value: Any) -> list[Retrieved]:
    try:
        documents = parse_retrieved(named_pieces(value) if isinstance(value, list) else value)
    except ValueError as error:
        raise AppError(f"in the app's reply, {scrub(str(error))}") from None
    for it in documents:
        it.id, it.text = without_surrogates(it.id), it.text and without_surrogates(it.text)
        it.aliases = tuple(map(without_surrogates, it.aliases))
    return documents
