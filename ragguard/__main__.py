"""The `ragguard` command, and `python -m ragguard`. It imports nothing until Ctrl-C can be handled."""

import gc
import sys


def run() -> None:
    # Importing and running build many small objects and few cycles, so frequent collections would only cost time.
    gc.set_threshold(1_000_000, 50, 100)
    try:
        from ragguard.cli import main

        main.run()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run()
