"""The nli judge: an entailment model reads each statement beside the evidence that the lexical judge finds for it.

Such a model alone agrees with people less than word overlap does, so it adjusts the lexical judge's doubt. It is
slow, so it reads only the statements on which a verdict may turn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import exp, inf, isfinite, sqrt
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, json, structs

from ragguard.checks.grounding import Grounding
from ragguard.core.judging import Claim, Judgement
from ragguard.core.settings import Suite
from ragguard.judges.lexical import ALLOWANCE, LexicalJudge, doubt_of, strains, verdicts
from ragguard.judges.lexical.conflicts import is_contrapositive
from ragguard.judges.lexical.reading import Conflict, Context, Reading, read_claim
from ragguard.system.models import (
    ONNX_WEIGHTS,
    TORCH_WEIGHTS,
    ModelFiles,
    OnnxModel,
    Wanted,
    find_model,
    first_missing,
    how_to_install,
    remembered,
)
from ragguard.text.negation import SUPPOSITIONS
from ragguard.text.refusals import is_question

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
KIND = "an entailment model"
MOST_TOKENS = 512
_BATCH_TOKENS = 1024

_SHORT_ANSWER = 2  # statements
_CLOSE_CALL = 2  # an answer fails, by less than this factor
_DOUBTFUL = 0.3
_SURE = 0.9
_PASSAGE_LENGTH = 600  # characters, which a closest sentence may exceed
_MOST_SOURCES = 4

Pair = tuple[str, str]  # a premise, and the statement to infer from it


class Entailment(NamedTuple):
    """The chances that a premise implies a statement, and that it rules the statement out."""

    entailed: float
    contradicted: float


Model = Callable[[Sequence[Pair]], list[Entailment]]


def load_model(suite: Suite, folder: Path, key: str = "faithfulness") -> Model:
    """The model that the suite names under `key`."""
    name = getattr(suite.sections.get(key), "model", None) or DEFAULT_MODEL
    wanted = Wanted(name, folder, KIND, suite.file, suite.line_of(f"{key}.model"), "judge-unavailable")
    return RememberingModel(wanted, suite.line_of(f"{key}.judge"))


class RememberingModel:
    """It runs on ONNX Runtime if it has a file for that, else on PyTorch, and is loaded only for a new pair."""

    def __init__(self, wanted: Wanted, judge_line: int = 0) -> None:
        lacks_torch = first_missing("torch", "transformers")
        lacks_onnx = first_missing("onnxruntime", "tokenizers", "huggingface_hub")
        weights = (*(() if lacks_onnx else ONNX_WEIGHTS), *TORCH_WEIGHTS)
        files = None if lacks_torch and lacks_onnx else find_model(wanted, weights)
        if files is None or (lacks_torch and files.weights.suffix != ".onnx"):
            at_judge = structs.replace(wanted, line=judge_line)
            raise at_judge.error(f"the nli judge needs {lacks_torch}", how_to_install("nli"))
        self._wanted, self._files = wanted, files

    def __call__(self, pairs: Sequence[Pair]) -> list[Entailment]:
        rows = remembered(self._files.fingerprint, pairs, self._read) if pairs else []
        return [Entailment(*json.decode(row)) for row in rows]

    def _read(self, pairs: list[Pair]) -> list[bytes]:
        with self._wanted.failing_clearly("loaded"):
            model = loaded(self._files)
        with self._wanted.failing_clearly("run"):
            return [json.encode(score) for score in model(pairs)]


@lru_cache(maxsize=1)  # suites tend to share one model
def loaded(files: ModelFiles) -> Model:
    """ONNX Runtime starts in a fraction of PyTorch's time."""
    names = json.decode((files.folder / "config.json").read_bytes()).get("id2label", {})
    places = {label.lower(): int(place) for place, label in names.items()}
    entailed = next((places[label] for label in ("entailment", "entailed", "supported") if label in places), None)
    if entailed is None:
        raise ValueError(f"its labels are {', '.join(places) or 'not named'}, and none is entailment")
    contradicted = places.get("contradiction")
    runner = OnnxModel(files, MOST_TOKENS) if files.weights.suffix == ".onnx" else _TorchModel(files)

    def model(pairs: Sequence[Pair]) -> list[Entailment]:
        logits = dict(runner.outputs(pairs))
        chances = (_chances(list(map(float, logits[at]))) for at in range(len(pairs)))
        return [Entailment(it[entailed], 0.0 if contradicted is None else it[contradicted]) for it in chances]

    return model


def _chances(logits: Sequence[float]) -> list[float]:
    """Rounding hides the last digits, which vary with the batch and the processor."""
    if not all(map(isfinite, logits)):
        raise ValueError("it gave no number")
    odds = [exp(logit - max(logits)) for logit in logits]
    return [round(each / sum(odds), 3) for each in odds]


class _TorchModel:
    def __init__(self, files: ModelFiles) -> None:
        """No code that comes with the model is run."""
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = str(files.folder)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        loaded = transformers.AutoModelForSequenceClassification.from_pretrained(folder, trust_remote_code=False)
        self._model = loaded.float().eval()  # half precision is slow on a CPU

    def outputs(self, pairs: Sequence[Pair]) -> Iterator[tuple[int, Any]]:
        import torch

        encoded = [self._tokenizer(*pair, truncation=True, max_length=MOST_TOKENS) for pair in pairs]
        waiting = sorted(range(len(pairs)), key=lambda at: len(encoded[at]["input_ids"]))  # like lengths pad little
        while waiting:
            size = _BATCH_TOKENS // len(encoded[waiting[-1]]["input_ids"])
            waiting, batch = waiting[:-size], waiting[-size:]
            inputs = self._tokenizer.pad([encoded[at] for at in batch], return_tensors="pt")
            with torch.inference_mode():
                logits = self._model(**inputs).logits.tolist()
            yield from zip(batch, logits, strict=True)


class Weighed(Struct):
    """One claim's statements, with the doubt about each."""

    context: Context
    readings: list[Reading]
    doubts: list[float]


class NliJudge:
    def __init__(self, model: Model, refusals: tuple[str, ...] = ()) -> None:
        self._model, self._refusals = model, refusals

    def judge(self, claims: Sequence[Claim]) -> list[Judgement]:
        """A reference is left to the lexical judge."""
        weighed = self.weigh([claim for claim in claims if claim.kind == "support"])
        own = (verdicts(it.readings, it.doubts, it.context, ALLOWANCE) for it in weighed)
        return [next(own) if claim.kind == "support" else LexicalJudge().judge([claim])[0] for claim in claims]

    def close(self) -> None:
        """The model is freed with the judge."""

    def weigh(self, claims: Sequence[Claim]) -> list[Weighed]:
        read = [read_claim(claim, self._refusals) for claim in claims]
        weighed = [Weighed(context, found, [doubt_of(each, context) for each in found]) for context, found in read]
        undecided = [(claim, at) for claim in weighed for at in _worth_reading(claim) if _is_open(claim, at)]
        statements = [(claim.readings[at], claim.context) for claim, at in undecided]
        # Each is read against its evidence alone and, unless that settles it, against the passage around it.
        narrow = self._model([(evidence(reading, context), reading.text) for reading, context in statements])
        unsettled = (it for it, score in zip(statements, narrow, strict=True) if score.entailed < _SURE)
        wide = iter(self._model([(passage(reading, context), reading.text) for reading, context in unsettled]))
        for (claim, at), score in zip(undecided, narrow, strict=True):
            in_passage = next(wide) if score.entailed < _SURE else Entailment(0.0, 0.0)
            claim.doubts[at] = _adjusted(claim, at, score, in_passage)
        return weighed


def _worth_reading(claim: Weighed) -> Sequence[int]:
    """All of a short answer. Of a longer one, the changed copies, and in a close call the doubtful statements."""
    if len(claim.readings) <= _SHORT_ANSWER:
        return range(len(claim.readings))
    is_close = 1 < max(strains(claim.readings, claim.doubts, ALLOWANCE)) < _CLOSE_CALL
    return [
        at
        for at, (reading, doubt) in enumerate(zip(claim.readings, claim.doubts, strict=True))
        if (is_close and doubt > _DOUBTFUL) or (doubt and _copies_an_assertion(reading, claim.context))
    ]


def _is_open(claim: Weighed, at: int) -> bool:
    """Whether the model has anything to add about a statement. It takes a contrapositive for a contradiction."""
    reading, context = claim.readings[at], claim.context
    is_quoted = any(reading.text == context.texts[place] for place in reading.closest)
    return claim.doubts[at] != inf and not is_quoted and not is_contrapositive(reading, context)


def _adjusted(claim: Weighed, at: int, narrow: Entailment, wide: Entailment) -> float:
    """The lexical doubt about one statement, once the model has read it.

    The model all but decides an answer of one statement. It has less say in a long one, where it fails to infer some
    true statement more often than not. Only a contradiction counts in full at any length.
    """
    if min(narrow.contradicted, wide.contradicted) > _SURE and _copies_an_assertion(claim.readings[at], claim.context):
        return inf
    count = len(claim.readings)
    entailed = max(narrow.entailed, wide.entailed)
    remaining = claim.doubts[at] * (1 - entailed / sqrt(count))
    return remaining + (1 - entailed) * (1 / count**2 + narrow.contradicted)


def _copies_an_assertion(reading: Reading, context: Context) -> bool:
    """Only then is a model's contradiction final: it also finds them between sentences on different subjects."""
    if not reading.restates(spare=1) or reading.grade(context) is not Conflict.CERTAIN:
        return False
    place = reading.closest[0]
    return SUPPOSITIONS.isdisjoint(context.words(place)) and not is_question(context.texts[place])


def open_judge(suite: Suite, folder: Path) -> NliJudge:
    return NliJudge(load_model(suite, folder), Grounding.of(suite).refusals)


def evidence(reading: Reading, context: Context) -> str:
    """The few sentences that between them hold the statement's terms. Small models lose their way in more."""
    chosen = _covering(reading, context)
    return _joined(chosen, context) if chosen else passage(reading, context)


def passage(reading: Reading, context: Context) -> str:
    """The evidence, with the sentences around it while there is room."""
    chosen = _covering(reading, context) or [0]
    room = _PASSAGE_LENGTH - sum(len(context.texts[place]) for place in chosen)
    # The sentence before comes first: it names what a pronoun stands for.
    for place in [place + step for step in (-1, 1, -2, 2, 3, 4) for place in chosen]:
        if 0 <= place < len(context.texts) and place not in chosen and len(context.texts[place]) < room:
            chosen.append(place)
            room -= len(context.texts[place])
    return _joined(chosen, context)


def _joined(places: list[int], context: Context) -> str:
    return " ".join(context.texts[place] for place in sorted(places))


def _covering(reading: Reading, context: Context) -> list[int]:
    chosen = reading.closest[:1]
    wanted = reading.terms & context.known
    while chosen and len(chosen) < _MOST_SOURCES and (wanted := wanted - context.terms[chosen[-1]]):
        if sum(len(context.texts[place]) for place in chosen) > _PASSAGE_LENGTH:
            break
        places, counts = context.overlaps(wanted)
        chosen.append(places[counts.index(max(counts))])
    return chosen
