"""What ragguard saves and opens again: the baseline, the accepted answers and costs beside it, and JSON reports.

The first three are committed JSON Lines, each a header and then sorted lines, which a merge may leave in conflict.
Every file is written whole or not at all.
"""

from __future__ import annotations

import codecs
import glob
import os
import re
import stat
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import msgspec

from ragguard.core import limits
from ragguard.core.baseline import Baseline, Header, Outline
from ragguard.core.drift import Answers, KeptAnswer
from ragguard.core.errors import Problem, RunError, bad_input, raise_errors
from ragguard.core.metrics import COSTS, cost_moved
from ragguard.core.report import Metrics, Report
from ragguard.core.results import Evidence, Record, share
from ragguard.core.settings import Manifest
from ragguard.core.versions import ANSWERS_FORMAT, BASELINE_FORMAT, REPORT_FORMAT, SCORING
from ragguard.core.wording import quote
from ragguard.system.tree import Tree

_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_UNREADABLE = (ValueError, RecursionError, msgspec.DecodeError)
_RESTORE = "restore the file from git, or delete it and run ragguard accept"
_OUTCOME_ORDER = ["hit", None, "no_answer", "wrong"]
_OUTLINE = b'{"page"'  # how a document's line starts
_RECORD = msgspec.json.Decoder(Record)


class _Kind(msgspec.Struct):
    """The header of a file beside the baseline."""

    ragguard: str
    format: int


class _Costs(msgspec.Struct):
    suite: str
    costs: dict[str, float]


def read_baseline(manifest: Manifest, tree: Tree, *, resolve: bool = False) -> Baseline:
    """With its answers; an empty one if there is none.

    `resolve` opens a merge conflict: the better result stands with its own answer, and the other is kept as its rival.
    """
    data = _read(tree, manifest.baseline)
    baseline, second_side, name = Baseline(), set[tuple[str, str]](), manifest.baseline
    if data is not None:
        baseline = _read_at_once(data, name) or _read_by_line(data, name, resolve, second_side)
    for kept in _read_answers(tree, manifest.answers, resolve):
        key = kept.suite, kept.id
        if (first := baseline.answers.setdefault(key, kept)) != kept:
            baseline.answers[key], baseline.rival_answers[key] = (kept, first) if key in second_side else (first, kept)
    return baseline


def _read_at_once(data: bytes, name: str) -> Baseline | None:
    """Several times faster than by line, but it cannot say what is wrong."""
    start, end = data.find(b"\n") + 1 or len(data), data.find(b"\n" + _OUTLINE) + 1 or len(data)
    try:
        baseline = Baseline(scoring=_scoring_version(data[:start], name, 1), exists=True)
        records = _RECORD.decode_lines(memoryview(data)[start:end])
        outlines = msgspec.json.Decoder(Outline).decode_lines(data[end:]) if end < len(data) else []
    except _UNREADABLE:
        return None
    for suite, group in groupby(records, attrgetter("suite")):
        lines = list(group)
        baseline.suites.setdefault(suite, {}).update(zip(map(attrgetter("id"), lines), lines, strict=True))
    for outline in outlines:
        _add_outline(baseline, outline)
    answered = [record for record in records if record.grounded is not None]  # which leave the least memory to spare
    for field in ("checks", "faults"):
        share(answered, field)
    repeats = sum(map(len, baseline.suites.values())) != len(records)
    return None if repeats or "error" in map(attrgetter("status"), records) else baseline


def _read_by_line(data: bytes, name: str, resolve: bool, second_side: set[tuple[str, str]]) -> Baseline:
    """`second_side` gains each case whose later line won a conflict."""
    baseline = Baseline()
    problems: list[Problem] = []
    for number, line in list(_numbered_lines(data, name, resolve)):
        try:
            if not baseline.exists or (resolve and line.startswith(b'{"format"')):
                scoring = _scoring_version(line, name, number)  # of two headers, the older has more measured anew
                baseline.scoring, baseline.exists = min(scoring, baseline.scoring) if baseline.exists else scoring, True
                continue
            if b'"page"' in line and "page" in msgspec.json.decode(line, type=dict):
                _add_outline(baseline, msgspec.json.decode(line, type=Outline))
                continue
            record = _RECORD.decode(line)
            if record.status == "error":
                raise ValueError("an error is never recorded")
        except _UNREADABLE as error:
            what = "a baseline line" if baseline.exists else "a baseline's header"
            problems.append(Problem(name, number, f"is not {what}: {quote(str(error))}", _RESTORE, "baseline"))
            if not baseline.exists:
                break
            continue
        lines, key = baseline.suites.setdefault(record.suite, {}), (record.suite, record.id)
        first = lines.setdefault(record.id, record)
        if first is not record and not resolve:
            message = f"records {quote(record.id)} twice"
            problems.append(Problem(name, number, message, "run ragguard accept", "conflict"))
        elif first != record:
            lines[record.id], baseline.rivals[key] = sorted((first, record), key=_badness)
            second_side.update([key] if lines[record.id] is record else [])
    if not baseline.exists and not problems:
        problems.append(Problem(name, 1, "is empty", _RESTORE, "baseline"))
    raise_errors(problems)
    return baseline


def _scoring_version(line: bytes, name: str, number: int) -> int:
    header = msgspec.json.decode(line, type=Header)
    if header.format > BASELINE_FORMAT:
        message = f"has baseline format {header.format}, which is newer than this ragguard reads ({BASELINE_FORMAT})"
        raise bad_input(name, number, message, "upgrade ragguard", "newer-format")
    return header.scoring


def _badness(line: Record) -> tuple[object, ...]:
    outcome = _OUTCOME_ORDER.index(line.outcome)
    return -line.counts.share, outcome, len(line.known_faults), -len(line.checks), not line.reason


def _add_outline(baseline: Baseline, outline: Outline) -> None:
    """Of two sides of a conflict, the one that has had more reasons stands."""
    pages = baseline.outlines.setdefault(outline.suite, {})
    pages[outline.page] = max(pages.get(outline.page, outline), outline, key=attrgetter("settled"))


def _read_answers(tree: Tree, name: str, resolve: bool) -> Iterator[KeptAnswer]:
    header = None
    for number, line in _numbered_lines(_read(tree, name) or b"", name, resolve):
        try:
            if header is None or line.startswith(b'{"ragguard"'):
                header = msgspec.json.decode(line, type=_Kind)
            else:
                yield msgspec.json.decode(line, type=KeptAnswer)
        except _UNREADABLE:
            raise bad_input(name, number, "is not a line of accepted answers", _RESTORE, "baseline") from None
        if header.format > ANSWERS_FORMAT:
            raise bad_input(name, number, f"has the newer format {header.format}", "upgrade ragguard", "newer-format")


def encode_baseline(baseline: Baseline) -> bytes:
    records = [lines[key] for _, lines in sorted(baseline.suites.items()) for key in sorted(lines)]
    outlines = [pages[key] for _, pages in sorted(baseline.outlines.items()) for key in sorted(pages)]
    # The header has the oldest version, so that recording one case anew changes one line.
    oldest = min((record.scoring or SCORING for record in records), default=SCORING)
    lines = (msgspec.structs.replace(it, scoring=None) if it.scoring == oldest else it for it in records)
    return _encoded(Header(BASELINE_FORMAT, oldest), [*lines, *outlines])


def encode_answers(answers: Answers) -> bytes | None:
    """None where there is no need for the file. It stays in format 1 while that can hold it."""
    header = _Kind("answers", ANSWERS_FORMAT if any(kept.others for kept in answers.values()) else 1)
    return _encoded(header, map(answers.get, sorted(answers))) if answers else None


def costs_name(baseline: str) -> str:
    """Speed and tokens stand beside the baseline and not in it, since equal results must give an equal baseline."""
    return re.sub(r"(?:\.baseline)?(?:\.jsonl)?$", ".costs.jsonl", baseline, count=1)


def read_costs(tree: Tree, baseline: str) -> dict[str, Metrics]:
    """Each suite's figures. They decide nothing, so a line that cannot be read, as in a conflict, is passed over."""
    name, found = costs_name(baseline), dict[str, Metrics]()
    if tree.is_file(name) and tree.path(name).stat().st_size <= limits.MANIFEST_BYTES:
        for text in tree.path(name).read_bytes().splitlines():
            with suppress(*_UNREADABLE):
                line = msgspec.json.decode(text, type=_Costs)
                found[line.suite] = {metric: value for metric, value in line.costs.items() if metric in COSTS}
    return found


def encode_costs(old: Mapping[str, Metrics], measured: Mapping[str, Metrics], kept: Collection[str]) -> bytes | None:
    """The `old` figures of the suites that are `kept`, but for those that have moved. None where there are none."""
    new = dict(old)
    for suite, metrics in measured.items():
        now = {name: round(metrics[name], 3) for name in COSTS if name in metrics and "latency_median" in metrics}
        was = old.get(suite, {})
        steady = (name for name in now if not name.endswith("_p95"))  # one slow reply moves a percentile
        if now.keys() != was.keys() or any(cost_moved(name, was[name], now[name]) for name in steady):
            new[suite] = now
    lines = [_Costs(suite, costs) for suite, costs in sorted(new.items()) if costs and suite in kept]
    return _encoded(_Kind("costs", 1), lines) if lines else None


def _encoded(header: Header | _Kind, lines: Iterable[object]) -> bytes:
    return msgspec.json.Encoder().encode_lines([header, *lines])


def _read(tree: Tree, name: str) -> bytes | None:
    try:
        path = tree.path(name)
        if path.stat().st_size > limits.FILE_BYTES:
            message = f"is past the limit of {limits.size_name(limits.FILE_BYTES)}"
            raise bad_input(name, 0, message, "split the suites between manifests", "limit")
        if not path.is_file():
            raise bad_input(name, 0, "is not a file", "set baseline to a file's name")
        return path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "not a valid name"
        raise bad_input(name, 0, f"cannot be read ({why})", "check the manifest's baseline key") from error


def _numbered_lines(data: bytes, name: str, resolve: bool) -> Iterator[tuple[int, bytes]]:
    in_ancestor = False  # the middle part of a diff3 conflict, which neither side holds any more
    for number, line in enumerate(data.split(b"\n"), 1):
        if line.startswith(_CONFLICT_MARKERS):
            if not resolve:
                raise bad_input(name, number, "holds merge conflict markers", "run ragguard accept", "conflict")
            in_ancestor = line.startswith(b"|")
        elif line.strip() and not in_ancestor:
            yield number, line


class _Version(msgspec.Struct):
    version: int


class _SuiteEvidence(msgspec.Struct):
    cases: list[msgspec.Raw] = []


class _ReportEvidence(msgspec.Struct):
    suites: dict[str, _SuiteEvidence] = {}


def read_report(path: Path) -> Report:
    """It may come from a fork, so nothing in it is taken on trust."""
    name = str(path)
    try:
        if path.stat().st_size > limits.REPORT_BYTES:
            message = f"is past the limit of {limits.size_name(limits.REPORT_BYTES)}"
            raise bad_input(name, 0, message, "split the run with --suite", "limit")
        data = path.read_bytes()
    except OSError as error:
        raise bad_input(name, 0, f"cannot be read ({error.strerror})", "check the path") from error
    try:
        is_utf16 = data.startswith(codecs.BOM_UTF16_LE)  # PowerShell's `>` writes that, or UTF-8 with such a mark
        return _decode_report(data.decode("utf-16").encode() if is_utf16 else data.removeprefix(codecs.BOM_UTF8), name)
    except _UNREADABLE as error:
        offset = re.search(r"\(byte (\d+)\)$", str(error))
        line = data.count(b"\n", 0, int(offset[1])) + 1 if offset else 1
        remedy = "give a file written by ragguard check --report FILE.json"
        raise bad_input(name, line, f"is not a ragguard report: {quote(str(error))}", remedy) from error


def _decode_report(data: bytes, name: str) -> Report:
    version = msgspec.json.decode(data, type=_Version).version
    if version != REPORT_FORMAT:
        message = f"has report format {version}, and this ragguard reads {REPORT_FORMAT}"
        raise bad_input(name, 1, message, "upgrade ragguard", "newer-format")
    report = msgspec.json.decode(data, type=Report)
    raw_suites = msgspec.json.decode(data, type=_ReportEvidence).suites
    decoder, nothing = msgspec.json.Decoder(Evidence), Evidence()
    for suite_name, suite in report.suites.items():
        for at, raw in enumerate(raw_suites[suite_name].cases):
            evidence = decoder.decode(raw)
            packed = b"" if evidence == nothing else evidence.pack(tightly=True)  # never the file's own bytes
            suite.cases[at] = msgspec.structs.replace(suite.cases[at], packed=packed)
    return report


LOCK_WAIT_SECONDS = 600


def write_whole(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace `path` in one step. A crash or a full disk leaves the old file as it was."""
    chunks = [content] if isinstance(content, bytes) else content
    with _naming(path, "it is unchanged"), ExitStack() as drafts:
        if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout, cannot be replaced
            with path.open("wb") as stream:
                stream.writelines(chunks)
        else:
            _draft(path.resolve(), chunks, drafts).replace(path.resolve())


def write_together(files: Mapping[Path, bytes | None]) -> list[Path]:
    """Give each file its content, or remove it for None: all of them, or none. Returns those that had to change."""
    steps = {}
    with ExitStack() as drafts:
        for path, content in files.items():
            with _naming(path, "nothing was written"):
                if (old := path.read_bytes() if path.exists() else None) != content:
                    steps[path] = [it if it is None else _draft(path.resolve(), [it], drafts) for it in (content, old)]
        with ExitStack() as undo:
            for path, (new, backup) in steps.items():
                with _naming(path, "nothing was written"):
                    _put(new, path)
                undo.callback(_put, backup, path)
            undo.pop_all()
    return list(steps)


def _put(draft: Path | None, path: Path) -> None:
    if draft:
        draft.replace(path.resolve())
    else:
        path.unlink()


@contextmanager
def _naming(path: Path, outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"{path}: cannot be written ({error.strerror}), so {outcome}; check its folder and the free space"
        raise RunError(message) from error


def _draft(path: Path, chunks: Iterable[bytes], cleanup: ExitStack) -> Path:
    """A file beside `path` that is ready to take its place, and that `cleanup` removes if it has not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    with draft.open("xb") as file:
        cleanup.callback(draft.unlink, missing_ok=True)
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())
    with suppress(FileNotFoundError):
        draft.chmod(stat.S_IMODE(path.stat().st_mode))
    return draft


@contextmanager
def locked(path: Path, *companions: Path) -> Iterator[None]:
    """Keep other ragguard processes from rewriting `path` and its companions between our read and our write."""
    path = path.resolve()
    with ExitStack() as held:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not _lock_folder(path.parent, held):
                from filelock import FileLock

                held.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=LOCK_WAIT_SECONDS))
        except TimeoutError as error:
            raise RunError(f"{path}: another ragguard run is still writing it; try again when that one ends") from error
        except OSError as error:
            raise RunError(f"{path}: cannot be written ({error.strerror}); check its folder") from error
        for each in map(Path.resolve, (path, *companions)):
            with suppress(OSError):  # a run that was killed leaves its draft, and under the lock none is a live run's
                for draft in each.parent.glob(f".{glob.escape(each.name)}.????????.tmp"):
                    draft.unlink()
        yield


def _lock_folder(folder: Path, held: ExitStack) -> bool:
    """Every process sees this lock, whatever its TMPDIR, and it leaves no file. Windows and NFS have none."""
    if sys.platform == "win32":
        return False
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    held.callback(os.close, descriptor)
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        except OSError:
            return False
        else:
            return True
    raise TimeoutError
