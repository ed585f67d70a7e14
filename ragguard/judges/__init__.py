"""The faithfulness judges. Each is a module with `open_judge(suite, folder)`, loaded only when a suite names it."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

from ragguard.checks.faithfulness import judging
from ragguard.core.judging import Judge
from ragguard.core.settings import Suite

_MODULES = {"lexical": "ragguard.judges.lexical", "nli": "ragguard.judges.nli", "llm": "ragguard.judges.llm"}


def open_judge(suite: Suite, folder: Path) -> Judge:
    """The suite's judge, or `lexical` if it sets none. `folder` is the manifest's."""
    judge: Judge = import_module(_MODULES[judging(suite).judge]).open_judge(suite, folder)
    return judge
