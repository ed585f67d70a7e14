"""Finds a suite's entailment model, and says what to do when it cannot be had."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from ragguard.core.errors import InputError, bad_input
from ragguard.core.settings import Suite
from ragguard.core.wording import quote
from ragguard.judges.nli.entailment import Model

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
_INSTALL = (
    'install the nli extra: pip install ".[nli]" in a clone of ragguard, '
    'or pip install "ragguard[nli] @ git+https://github.com/OWNER/ragguard"'
)


def load_model(suite: Suite, folder: Path) -> Model:
    """The suite's model: a folder beside the manifest if there is one of that name, else from the Hugging Face hub."""
    name = (suite.faithfulness and suite.faithfulness.model) or DEFAULT_MODEL
    is_folder = (folder / name).is_dir()
    if not is_folder and (name.startswith((".", "~")) or Path(name).is_absolute()):
        raise _error(suite, "model", f"there is no model folder {quote(name)}", "give its path from the manifest")
    try:
        return _loaded(str(folder / name) if is_folder else name)
    except ImportError as error:
        raise _error(suite, "judge", f"the nli judge needs {error.name or 'a missing package'}", _INSTALL) from None
    except Exception as error:  # transformers and the libraries under it have no common error
        message = f"the model {quote(name)} cannot be loaded: {quote(str(error), 200)}"
        remedy = "name an entailment model on the Hugging Face hub, or a folder that holds one for use offline"
        raise _error(suite, "model", message, remedy) from None


@lru_cache(maxsize=1)  # suites tend to share one model
def _loaded(name: str) -> Model:
    from ragguard.judges.nli.model import EntailmentModel

    return EntailmentModel(name)


def _error(suite: Suite, key: str, message: str, remedy: str) -> InputError:
    return bad_input(suite.file, suite.line_of(f"faithfulness.{key}"), message, remedy, rule="judge-unavailable")
