"""Asks a live target in process, without a manifest."""

import psutil

from ragguard.core.rows import Case
from ragguard.core.settings import Suite, Target
from ragguard.targets.live import ask_app


def cases_for(*questions):
    return [Case(f"c{number}", question) for number, question in enumerate(questions)]


def ask(folder, questions, **target):
    """The first reply to each question."""
    suite = Suite("help", target=Target(**target), file="ragguard.yaml", lines={"": 3, "target": 5})
    return [replies[0] for replies in ask_app(suite, cases_for(*questions), folder, lambda steps: None)]


def is_gone(pid):
    """Whether the process has ended, or does so in a moment."""
    try:
        process = psutil.Process(pid)
        for _ in range(100):
            if process.status() == psutil.STATUS_ZOMBIE or psutil.wait_procs([process], timeout=0.05)[0]:
                return True
    except psutil.NoSuchProcess:
        return True
    return False
