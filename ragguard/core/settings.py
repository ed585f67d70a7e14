"""The manifest, once validated. `make schemas` writes its JSON Schema from these structs and their comments."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from ragguard.core import limits
from ragguard.core.wording import quote

# What a target or a check uses. Whatever needs nothing may run offline, in a hook, and on a base commit.
Needs = frozenset[Literal["model", "network", "code"]]
NOTHING: Needs = frozenset()

ROLES = ("corpus", "cases", "traces")  # the keys of a suite that give its rows
EMBEDDINGS = "Xenova/all-MiniLM-L6-v2"  # the default model


def worded(keyword: str, message: str) -> Meta:
    """How to word a failure of one JSON Schema keyword, as: what is wrong; what to do."""
    return Meta(extra_json_schema={"errorMessage": {keyword: message}})


Text = Annotated[str, Meta(min_length=1)]
Rate = Annotated[float, Meta(ge=0, le=1), worded("maximum", "a rate cannot be above 1; write 80% as 0.8")]
Seconds = Annotated[float, Meta(gt=0, le=86400)]
Concurrency = Annotated[int, Meta(ge=1, le=256)]
Retries = Annotated[int, Meta(ge=0, le=10)]
Call = Annotated[
    str,
    Meta(pattern=r"^[^:\s]+:[^:\s]+$"),
    worded(
        "pattern", "call does not name a function; write module:function, module:Class.method or script.py:function"
    ),
]
# fmt: off
Format = Literal[
    "yaml", "json", "jsonl", "csv", "tsv", "xlsx", "markdown", "txt", "html", "pdf", "docx", "rst", "qrels", "trec",
    "beir", "promptfoo", "llamaindex", "openinference", "opentelemetry", "langfuse", "langsmith",
]
Language = Literal[
    "arabic", "armenian", "basque", "catalan", "chinese", "danish", "dutch", "english", "finnish", "french", "german",
    "greek", "hindi", "hungarian", "indonesian", "irish", "italian", "japanese", "korean", "lithuanian", "nepali",
    "norwegian", "portuguese", "romanian", "russian", "serbian", "spanish", "swedish", "tamil", "thai", "turkish",
    "yiddish", "none",
]
LintRule = Literal[
    "unknown-document", "missing-trace", "absent-fact", "common-fact", "duplicate-question", "copied-question",
    "blank-answer", "duplicate-document", "unreached-document", "untested-topic", "no-unanswerable", "only-drafts",
    "no-header", "not-utf-8", "unread-file", "unread-sheet", "unread-trace", "unread-text", "unchecked-assertion",
    "unused-vars", "chosen-columns", "unknown-speaker", "empty-file",
]
# fmt: on


class Settings(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A mapping in the manifest."""


class FileSource(Settings, frozen=True):
    path: Text  # a file, folder or glob, relative to the manifest
    format: Format | None = None  # the file's format, where its extension does not tell
    columns: dict[str, Text] = {}  # for each field, the file's own name for it
    encoding: Text | None = None  # such as windows-1250, for a file that is not UTF-8 and has no byte-order mark


class Source(Struct, frozen=True):
    """Where rows come from: a file, folder or glob (`path`), or one row written in the manifest (`row`)."""

    path: str | None = None
    format: str | None = None
    columns: dict[str, str] = {}
    row: dict[str, Any] | None = None
    file: str = ""  # where the source is named, for errors
    line: int = 0
    encoding: str | None = None


class Target(Settings, frozen=True):
    """What answers the cases. Each type is a subclass in `ragguard.targets`, with its own keys."""

    type: str = ""
    top_k: Annotated[int, Meta(ge=1)] | None = None  # how many documents count: 3 for built-in search, else all
    min_score: float | None = None  # a document that scores below this is dropped

    needs: ClassVar[Needs] = NOTHING
    live: ClassVar[bool] = False  # an app, which may answer differently each time
    searches: ClassVar[bool] = False  # the suite's corpus, so that it returns the corpus's own ids

    def source(self, file: str, line: int) -> Source | None:
        """The file that it reads, if it reads one."""
        return None


class Section(Settings, frozen=True):
    """A check's settings. Each is a subclass in `ragguard.checks`, with its own keys."""

    @property
    def files(self) -> tuple[str, ...]:
        """Those that it reads."""
        return ()


class OwnCheck(Settings, frozen=True):
    call: Call  # the function that takes a trace, as module:function
    name: Text | None = None  # its name in reports; by default the function's
    min: float | None = None  # the least number that passes

    @property
    def title(self) -> str:
        return self.name or self.call.partition(":")[2].rpartition(".")[2]


class Gate(Settings, frozen=True):
    min: dict[str, float] = {}  # floors on metrics, which hold whatever the baseline says
    max: dict[str, float] = {}  # ceilings on metrics
    fail_on: Literal["any", "significant", "confirmed"] = "any"  # confirmed asks a suspect again, for an LLM's sake
    false_alarms: Annotated[float, Meta(ge=1e-6, le=0.5)] = 0.01  # under confirmed, how often an unchanged app may fail
    unrecorded: Literal["warn", "fail"] = "warn"  # what happens when a fix is not yet in the baseline
    lost_content: Literal["warn", "fail"] = "warn"  # what happens when a document is lost or garbled


class Lint(Settings, frozen=True):
    ignore: tuple[LintRule, ...] = ()  # lint rules to switch off


class Pattern(Settings, frozen=True):
    regex: Text  # a regular expression; (?i) at its start ignores case

    def fault(self) -> tuple[str, str] | None:
        """What is wrong with it, if anything, and the remedy."""
        import regex

        if excess := limits.pattern_excess(self.regex):
            return f"{quote(self.regex, 60)} is too large: {excess}", "use smaller counts, or several patterns"
        try:
            regex.compile(self.regex)
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            # The last two are how the library refuses flags.
            why = "its flags do not go together" if isinstance(error, ValueError | KeyError) else str(error)
            return f"{quote(self.regex)} is no regular expression: {quote(why)}", "correct it"
        return None


class SuiteKeys(Settings, frozen=True, kw_only=True):
    """A suite's keys, but for its rows, its target and the built-in checks' own."""

    fact_in: Literal["both", "retrieved", "answer"] = "both"  # where a fact or a reference must stand
    language: Language | None = None  # whose number words count; by default the target's
    forbidden: Text | Pattern | tuple[Text | Pattern, ...] = ()  # what no answer may hold
    checks: tuple[OwnCheck, ...] = ()  # your own checks
    gate: Gate = Gate()  # what fails the gate
    depends_on: tuple[Text, ...] = ()  # globs; with a base, the app is asked only if one of these files changed
    lint: Lint = Lint()
    baseline: bool = True  # false for rows that change daily; floors and ceilings alone then decide
    answers: bool | None = None  # whether accepted answers are kept; by default, where drift or confirmed needs them
    redact: bool = False  # true keeps the rows' text out of reports, comments and the baseline


class Suite(SuiteKeys, frozen=True):
    name: str
    corpus: tuple[Source, ...] = ()
    cases: tuple[Source, ...] = ()
    traces: tuple[Source, ...] = ()
    target: Target = Target()
    sections: dict[str, Section] = {}  # by each check's key
    needs: Needs = NOTHING  # of its target and its checks together
    file: str = ""  # the manifest's name
    lines: dict[str, int] = {}  # dotted key to its line; empty where the settings are unknown, as in a baseline

    def line_of(self, key: str = "") -> int:
        """The manifest line of a dotted key, or of its nearest parent."""
        while key and key not in self.lines:
            key = key.rpartition(".")[0]
        return self.lines.get(key, 0)

    @property
    def kind(self) -> str:
        """What answers in it, as a report names that."""
        return self.target.type if self.cases else "traces" if self.traces else "documents"

    @property
    def confirms(self) -> bool:
        """Whether its cases are treated as chances. Built-in search has none, and a recording replays a live run."""
        return self.gate.fail_on == "confirmed" and bool(self.cases) and not self.target.searches

    @property
    def drifts(self) -> bool:
        """Whether its answers are held to the accepted ones."""
        return "drift" in self.sections

    @property
    def can_fail_as_a_whole(self) -> bool:
        """With no one case to blame: by a bound, by its answers together, or by a lost document."""
        return bool(self.gate.min or self.gate.max or self.confirms or self.drifts) or self.gate.lost_content == "fail"

    @property
    def keeps_answers(self) -> bool:
        wanted = self.confirms or self.drifts if self.answers is None else self.answers
        return wanted and not self.redact

    @property
    def spoken(self) -> str:
        return self.language or str(getattr(self.target, "language", "english"))

    @property
    def all_forbidden(self) -> tuple[str | Pattern, ...]:
        return self.forbidden if isinstance(self.forbidden, tuple) else (self.forbidden,)

    @property
    def recording(self) -> Source | None:
        return self.target.source(self.file, self.line_of("target.path"))

    @property
    def file_sources(self) -> list[Source]:
        return [
            source for source in (*self.corpus, *self.cases, *self.traces, self.recording) if source and source.path
        ]

    @property
    def top_k(self) -> int | None:
        """How many documents count for a case. None means all that came back."""
        return self.target.top_k or (3 if self.target.searches else None)


class Manifest(Struct, frozen=True):
    path: Path
    suites: dict[str, Suite]
    baseline: str = "ragguard.baseline.jsonl"

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def answers(self) -> str:
        """The file of accepted answers, named after the baseline."""
        stem = re.sub(r"[.]jsonl?$", "", self.baseline)
        return f"{stem.removesuffix('.baseline')}.answers.jsonl"

    @property
    def named_paths(self) -> list[str]:
        """Every file, folder and glob that it names."""
        sources = [source.path or "" for suite in self.suites.values() for source in suite.file_sources]
        sections = [section for suite in self.suites.values() for section in suite.sections.values()]
        return [self.baseline, self.answers, *sources, *(name for section in sections for name in section.files)]
