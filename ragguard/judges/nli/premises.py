"""Picks the parts of the retrieved text that a model reads for one statement, wherever in it they stand."""

from __future__ import annotations

from ragguard.judges.lexical.context import Context
from ragguard.judges.lexical.reading import Reading

_PASSAGE_LENGTH = 600  # characters, which a closest sentence may exceed
_MOST_SOURCES = 4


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
