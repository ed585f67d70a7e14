"""Checks the support example, breaks a copy of its FAQ, and checks again. `make demo` runs this."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).with_name("support")


def check(folder: Path, title: str) -> int:
    print(f"\n=== {title}\n\n$ ragguard check", flush=True)
    return subprocess.run([sys.executable, "-m", "ragguard", "check"], cwd=folder, check=False).returncode


def commit(folder: Path) -> None:
    """With git, ragguard can also show what the edit was. Without it, the verdict is the same."""
    if shutil.which("git"):
        git = ["git", "-c", "user.name=demo", "-c", "user.email=demo@example.invalid", "-c", "commit.gpgsign=false"]
        for step in (["init"], ["add", "."], ["commit", "--no-verify", "--message", "The example"]):
            subprocess.run([*git, *step], cwd=folder, capture_output=True, check=False)


def break_faq(file: Path) -> None:
    text = file.read_text(encoding="utf-8").replace("within 30 days of delivery", "within 14 days of delivery")
    start, end = text.index("### How do I track"), text.index("### Do you ship plants in winter")
    file.write_text(text[:start] + text[end:], encoding="utf-8")


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(EXAMPLE, Path(scratch, "support")))
        commit(copy)
        before = check(copy, "The example as it is")
        break_faq(copy / "faq.md")
        after = check(copy, "A copy with the return window cut to 14 days, and the tracking entry deleted")
    if (before, after) != (0, 1):
        print(f"\nThe demo should pass and then fail, but the exit codes were {before} and {after}.", file=sys.stderr)
        return 1
    print("\nThe gate caught both edits. Next, on your own file: ragguard init FAQ")
    return 0


if __name__ == "__main__":
    sys.exit(main())
