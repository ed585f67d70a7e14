"""A local entailment model, run through transformers. Only this module imports the `nli` extra."""

from __future__ import annotations

from collections.abc import Sequence

import torch
import transformers

from ragguard.judges.nli.entailment import Entailment, Pair

_BATCH = 16
_MOST_TOKENS = 512


class EntailmentModel:
    def __init__(self, name: str) -> None:
        """Load from the Hugging Face hub or a folder. No code that comes with the model is run."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        places = {label.lower(): int(place) for place, label in config.id2label.items()}
        entailed = next((places[label] for label in ("entailment", "entailed", "supported") if label in places), None)
        if entailed is None:
            raise ValueError(f"its labels are {', '.join(places)}, and none is entailment")
        self._entailed = entailed
        self._contradicted = places.get("contradiction")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        loaded = transformers.AutoModelForSequenceClassification.from_pretrained(name, trust_remote_code=False)
        self._model = loaded.float().eval()  # half precision is slow on a CPU

    def __call__(self, pairs: Sequence[Pair]) -> list[Entailment]:
        scores: dict[Pair, Entailment] = {}
        # Pairs of like length need little padding.
        ordered = sorted(set(pairs), key=lambda pair: (len(pair[0]) + len(pair[1]), pair))
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            scores.update(zip(batch, self._score(batch), strict=True))
        return [scores[pair] for pair in pairs]

    def _score(self, batch: list[Pair]) -> list[Entailment]:
        premises, statements = map(list, zip(*batch, strict=True))
        inputs = self._tokenizer(
            premises, statements, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
        )
        with torch.inference_mode():
            rows = self._model(**inputs).logits.softmax(-1).tolist()
        # Rounding hides the last digits, which vary with the batch and the processor.
        return [
            Entailment(
                round(row[self._entailed], 3), 0.0 if self._contradicted is None else round(row[self._contradicted], 3)
            )
            for row in rows
        ]
