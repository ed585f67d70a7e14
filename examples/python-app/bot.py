"""A ferry line's help bot: it finds the closest FAQ entry and answers with it."""

import csv
import re
from pathlib import Path

with Path(__file__).with_name("faq.csv").open(encoding="utf-8", newline="") as file:
    FAQ = list(csv.DictReader(file))


def keywords(text):
    return set(re.findall(r"[\w-]{4,}", text.lower())) - {"what", "when", "does"}


def ask(question):
    def score(entry):
        return len(keywords(question) & keywords(f"{entry['question']} {entry['answer']}"))

    best = max(FAQ, key=score)
    if not score(best):
        return {"retrieved": [], "answer": "I don't know."}
    # The text of each id comes from the manifest's corpus.
    return {"retrieved": [{"id": best["id"], "score": score(best)}], "answer": f"{best['answer']} [{best['id']}]"}
