"""Small local models: finding their files, running them, and remembering what they gave. All need an extra."""

from __future__ import annotations

import hashlib
import logging
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, json

from ragguard.core import limits
from ragguard.core.errors import InputError, bad_input
from ragguard.core.ids import digest
from ragguard.core.results import by_key
from ragguard.core.settings import Suite
from ragguard.core.wording import quote

ONNX_WEIGHTS = ("onnx/model.onnx", "model.onnx")
TORCH_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_SMALL_FILE = r"(1_Pooling/)?[\w.-]+\.(json|txt|model)"  # settings and vocabularies, but never code

Input = TypeVar("Input", str, tuple[str, str])

_FORMAT = 1  # raise it when equal input would give other output, as with another limit on length
_SAVE_EVERY = 512  # inputs, so that a stopped run loses little
_UNUSABLE = (OSError, RuntimeError, sqlite3.Error)  # no home, a full disk, a damaged file: the run is only slower

_BATCH_TOKENS = 1024
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}

KIND = "an embedding model with an ONNX file"
DIGITS = 4  # of a cosine. Processors differ from about the sixth on

_MOST_TOKENS = 256  # unless the model says otherwise
_MOST_CHARACTERS = 20_000  # far more than any model reads; the rest is not even tokenised
_UNIT = 32767  # vectors are kept as 16-bit integers, whose products add up exactly in any order


class Wanted(Struct, frozen=True):
    """A model as the user named it, with the place to point at if it cannot be had."""

    name: str
    folder: Path  # which a path starts from
    kind: str  # as in "name an entailment model"
    file: str = ""
    line: int = 0
    rule: str = "model-unavailable"

    def error(self, message: str, remedy: str) -> InputError:
        return bad_input(self.file, self.line, message, remedy, self.rule)

    @contextmanager
    def failing_clearly(self, doing: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the libraries under a model have no common error
            message = f"the model {quote(self.name)} cannot be {doing}: {quote(str(error), 200)}"
            remedy = f"name {self.kind} on the Hugging Face hub, or a folder that holds one for use offline"
            raise self.error(message, remedy) from None


class ModelFiles(Struct, frozen=True):
    folder: Path
    weights: Path
    fingerprint: str  # changes whenever the model does


def first_missing(*packages: str) -> str | None:
    """Found without importing them, which takes seconds."""
    return next((package for package in packages if not find_spec(package)), None)


def how_to_install(extra: str) -> str:
    return (
        f'install the {extra} extra: pip install ".[{extra}]" in a clone of ragguard, '
        f'or pip install "ragguard[{extra}] @ git+https://github.com/OWNER/ragguard"; '
        f"in the GitHub Action, set extras: {extra}"
    )


def find_model(wanted: Wanted, weights: Sequence[str]) -> ModelFiles:
    """A folder of that name if there is one, else the hub's model. Of `weights`, the first that it has is used."""
    folder = wanted.folder / wanted.name
    with wanted.failing_clearly("loaded"):
        if folder.is_dir():
            return _in_folder(folder, weights)
    if wanted.name.startswith((".", "~")) or Path(wanted.name).is_absolute():
        remedy = "give its path from the manifest" if wanted.file else "check its path"
        raise wanted.error(f"there is no model folder {quote(wanted.name)}", remedy)
    with wanted.failing_clearly("downloaded"):
        return _from_hub(wanted.name, weights)


def _in_folder(folder: Path, weights: Sequence[str]) -> ModelFiles:
    present = sorted(path.relative_to(folder).as_posix() for glob in ("*", "*/*") for path in folder.glob(glob))
    needed, content = _needed(present, weights), hashlib.sha256()
    for name in needed:
        with (folder / name).open("rb") as file:
            while chunk := file.read(limits.MIB):
                content.update(chunk)
    return ModelFiles(folder, folder / needed[-1], content.hexdigest())


def _needed(present: Sequence[str], weights: Sequence[str]) -> list[str]:
    """The weights come last, so that a download which has them is complete."""
    if not (chosen := next((name for name in weights if name in present), None)):
        raise ValueError(f"it has no {' or '.join(weights)}")
    return [*(name for name in present if re.fullmatch(_SMALL_FILE, name) or name == f"{chosen}_data"), chosen]


def _from_hub(name: str, weights: Sequence[str]) -> ModelFiles:
    """Once a model is on this machine, the hub is not asked again."""
    import huggingface_hub as hub

    repository, _, pinned = name.partition("@")
    named, revision = _named_cache(), pinned or None
    own = named and named / "hub"  # else the hub's own cache, which other programs share
    held = (
        (file, hub.try_to_load_from_cache(repository, file, cache_dir=cache, revision=revision))
        for file in weights
        for cache in dict.fromkeys((own, None))
    )
    chosen, path = next(((file, it) for file, it in held if isinstance(it, str)), ("", ""))
    if not chosen:
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # else it logs each of its retries
        hub.utils.disable_progress_bars()
        for chosen in _needed(hub.list_repo_files(repository, revision=revision), weights):
            path = hub.hf_hub_download(repository, chosen, cache_dir=own, revision=revision)
    snapshot = Path(path).parents[chosen.count("/")]  # which is named after the commit
    return ModelFiles(snapshot, Path(path), f"{repository}@{snapshot.name}/{chosen}")


def _named_cache() -> Path | None:
    return Path(named).absolute() if (named := os.environ.get("RAGGUARD_CACHE")) else None


def remembered(model: str, inputs: Sequence[Input], compute: Callable[[list[Input]], list[bytes]]) -> list[bytes]:
    """The output for each of `inputs`. `compute` gets those that `model` has not seen, shortest first.

    The file is outside the repository, where no branch can bring its own results. It holds hashes, and no text.
    """
    keys = {each: hashlib.sha256(json.encode(each)).digest()[:16] for each in inputs}
    known: dict[Input, bytes] = {}
    with suppress(*_UNUSABLE), _outputs_of(model) as file:
        for each, key in keys.items():
            if row := file.execute("SELECT output FROM outputs WHERE key = ?", (key,)).fetchone():
                known[each] = row[0]
    new = sorted(keys.keys() - known.keys(), key=lambda each: (len("".join(each)), each))
    for start in range(0, len(new), _SAVE_EVERY):
        batch = new[start : start + _SAVE_EVERY]
        known.update(zip(batch, compute(batch), strict=True))
        with suppress(*_UNUSABLE), _outputs_of(model) as file:
            file.executemany("INSERT OR IGNORE INTO outputs VALUES (?, ?)", [(keys[it], known[it]) for it in batch])
    return [known[each] for each in inputs]


@contextmanager
def _outputs_of(model: str) -> Iterator[sqlite3.Connection]:
    """What is written is committed at the end."""
    folder = _named_cache() or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ragguard"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / f"{digest(f'{_FORMAT} {model}', 16)}.sqlite", timeout=30)) as file, file:
        file.execute("CREATE TABLE IF NOT EXISTS outputs (key BLOB PRIMARY KEY, output BLOB NOT NULL)")
        yield file


class OnnxModel:
    """Runs a model's ONNX file on texts, or on pairs of them."""

    def __init__(self, files: ModelFiles, most_tokens: int) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str((files.folder / "tokenizer.json").read_text("utf-8"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(most_tokens)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # a failure is raised, and need not be logged too
        threads = os.environ.get("OMP_NUM_THREADS", "")  # which PyTorch heeds by itself
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(files.weights), options, ["CPUExecutionProvider"])

    def outputs(self, inputs: Sequence[str] | Sequence[tuple[str, str]]) -> Iterator[tuple[int, Any]]:
        """Each input's position, with the model's first output for it.

        A batch holds inputs of one length, so none is padded, and none depends on what else was asked.
        """
        import numpy as np

        encoded = [self._tokenizer.encode(*((each,) if isinstance(each, str) else each)) for each in inputs]
        for length, places in by_key((len(tokens.ids), at) for at, tokens in enumerate(encoded)).items():
            size = max(_BATCH_TOKENS // max(length, 1), 1)
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                feed = {
                    wanted.name: np.array([getattr(encoded[at], _INPUTS[wanted.name]) for at in batch], np.int64)
                    for wanted in self._session.get_inputs()
                }
                yield from zip(batch, self._session.run(None, feed)[0], strict=True)


class Embedder:
    """Turns texts into vectors, whose cosine says how close they are in meaning. This is the `embed` extra."""

    def __init__(self, wanted: Wanted) -> None:
        if missing := first_missing("numpy", "onnxruntime", "tokenizers", "huggingface_hub"):
            raise wanted.error(f"embeddings need {missing}", how_to_install("embed"))
        self._wanted, self._files = wanted, find_model(wanted, ONNX_WEIGHTS)
        with wanted.failing_clearly("used"):
            self._pooling = pooling_mode(self._settings("1_Pooling/config.json"))

    def vectors(self, texts: Sequence[str]) -> Any:
        """A matrix with a row for each text, for `cosines`. There must be at least one."""
        import numpy as np

        model = f"{self._files.fingerprint} {self._pooling}"
        rows = remembered(model, [text[:_MOST_CHARACTERS] for text in texts], self._embed)
        return np.frombuffer(b"".join(rows), "<i2").reshape(len(texts), -1).astype(np.float64)

    def closeness(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The cosine between the two texts of each pair."""
        vectors = self.vectors([text for pair in pairs for text in pair])
        return [float(cosines(one, other)) for one, other in zip(vectors[::2], vectors[1::2], strict=True)]

    def _embed(self, texts: list[str]) -> list[bytes]:
        import numpy as np

        model, rows = self._model, [b""] * len(texts)
        with self._wanted.failing_clearly("run"):
            for at, tokens in model.outputs(texts):
                if tokens.ndim != 2 or not np.isfinite(tokens).all():
                    raise ValueError("it gives no vector for each token")
                vector = (tokens[:1] if self._pooling == "cls" else tokens).mean(axis=0, dtype=np.float64)
                rows[at] = np.rint(vector * _UNIT / (np.linalg.norm(vector) or 1)).astype("<i2").tobytes()
        return rows

    @cached_property
    def _model(self) -> OnnxModel:
        """Loaded only when some text is new."""
        with self._wanted.failing_clearly("loaded"):
            most_tokens = self._settings("sentence_bert_config.json").get("max_seq_length")
            return OnnxModel(self._files, most_tokens or _MOST_TOKENS)

    def _settings(self, file: str) -> dict[str, Any]:
        path = self._files.folder / file
        return json.decode(path.read_bytes(), type=dict[str, Any]) if path.is_file() else {}


def pooling_mode(settings: dict[str, Any]) -> str:
    """How the tokens' vectors become one. sentence-transformers saves the mode's name, and formerly a flag for each."""
    flagged = [key.removeprefix("pooling_mode_") for key, on in settings.items() if key.startswith("pooling_") and on]
    named = settings.get("pooling_mode") or flagged or "mean"
    mode = named if isinstance(named, str) else " and ".join(named)
    if mode not in ("cls", "cls_token", "mean", "mean_tokens"):
        raise ValueError(f"it pools its tokens by {mode}, and only mean and cls are supported")
    return mode.partition("_")[0]


def cosines(rows: Any, vector: Any) -> Any:
    """Between each of `rows` and `vector`, all from `Embedder.vectors`."""
    return (rows @ vector / _UNIT**2).round(DIGITS).clip(-1, 1)


open_embedder = lru_cache(maxsize=1)(Embedder)  # a run may search, explain and compare with one model


def suite_embedder(suite: Suite, folder: Path, key: str, model: str) -> Embedder:
    """The model that the suite names under `key`."""
    return open_embedder(Wanted(model, folder, KIND, suite.file, suite.line_of(f"{key}.model")))
