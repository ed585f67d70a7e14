"""What local models add. Prints the figures of docs/answers.md and docs/models.md, in about half an hour on one core.

Run: RAGGUARD_DATA=FOLDER python benchmarks/local_models.py [drift] [search] [paraphrases] [nli] [cache]
"""

import argparse
import resource
import subprocess
import tempfile
import time
from fractions import Fraction
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean

import labelled
import scripted_edits
from agreement import faithful
from processes import ENVIRONMENT, RAGGUARD, read_rows, write_rows
from ragguard.checks.documents import as_read
from ragguard.core.judging import Revision
from ragguard.core.rows import Document
from ragguard.core.settings import EMBEDDINGS, Suite
from ragguard.judges import nli as nli_judge
from ragguard.judges.drift import changed_claims
from ragguard.judges.lexical import LexicalJudge
from ragguard.judges.nli import NliJudge
from ragguard.load.chat_logs import read_log
from ragguard.system.models import KIND, TORCH_WEIGHTS, Embedder, Wanted, find_model
from ragguard.targets import target_type
from ragguard.text.citations import without_citations
from ragguard.text.markup import read_answer
from ragguard.text.statements import split_statements
from ragguard.tools.selection import Rules, Selector

SUMMARY_STEP = 7  # six LLMs take turns, so every sixth would be the same one's
MOST_REWRITES = 120


def heading(*titles):
    print("\n|", " | ".join(titles), "|\n|---" + "|--:" * (len(titles) - 1) + "|")


def row(*cells):
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def flagged(pairs, model):
    """For each pair of an answer and a new text for it, whether drift finds a changed claim."""
    revisions = []
    for answer, new in pairs:
        documents = as_read(answer.claim.documents)
        old, new = (without_citations(read_answer(text), documents) for text in (answer.claim.text, new))
        revisions.append(Revision((old,), new, documents))
    return list(map(bool, changed_claims(revisions, model)))


def rewrites(name):
    """Pairs of faithful answers that two models gave to one question, from the same documents."""
    good = sorted((answer for answer in labelled.load(name) if answer.label), key=lambda answer: answer.group)
    groups = (each for _, each in groupby(good, lambda answer: answer.group))
    return [(one, other.claim.text) for each in groups for one, other in pairwise(each)][:MOST_REWRITES]


def drift():
    judges = None, labelled.entailment_model(nli_judge.DEFAULT_MODEL)
    for held_out in (False, True):
        names = [name for name in labelled.SETS if (name not in labelled.FITTED_ON) == held_out]
        heading(f"Scripted edits to {' and '.join(names)}", "Answers", "`lexical`", "`nli`")
        totals = {True: ([], []), False: ([], [])}
        for kind, harmful, pairs in scripted_edits.edited([a for it in names for a in labelled.load(it)], held_out):
            found = [flagged(pairs, judge) for judge in judges]
            row(kind, len(pairs), *(f"{fmean(flags):.0%}" for flags in found))
            for total, flags in zip(totals[harmful], found, strict=True):
                total += flags
        for harmful, each in totals.items():
            row("all harmful" if harmful else "all harmless", len(each[0]), *(f"{fmean(it):.0%}" for it in each))
    heading("Real rewrites", "Pairs", "`lexical`", "`nli`")
    real = {name: rewrites(name) for name in ("ragtruth-qa", "ragtruth-summary")}
    short = [pair for pairs in real.values() for pair in pairs if len(split_statements(pair[1])) <= 2]
    for name, pairs in (*real.items(), ("of one or two statements", short)):
        row(name, len(pairs), *(f"{fmean(flagged(pairs, judge)):.0%}" for judge in judges))


def search():
    kinds = "bm25", "dense", "hybrid"
    heading("Hit rate in the top 3", "Questions", *kinds)
    for name in ("covid-faq-en", "hint3-sofmattress", "xquad-en", "scifact"):
        folder = labelled.data_folder() / "retrieval" / name
        documents = [Document(it["id"], it["text"], it.get("title", "")) for it in read_rows(folder / "corpus.jsonl")]
        cases = [case for case in read_rows(folder / "cases.jsonl") if case.get("expected")]
        rates = []
        for target in (target_type(kind)() for kind in kinds):
            ranker = target.ranker(Suite(name, target=target), Path(), documents, [it["question"] for it in cases])
            rates.append(fmean(any(d.id in it["expected"] for d in ranker.search(it["question"], 3)) for it in cases))
        row(name, len(cases), *rates)


def paraphrases():
    heading("banking77", "Messages", "Dropped", "Like one of their own topic")
    for part in ("test", "train"):
        messages = read_log(labelled.data_folder() / "banking77" / f"{part}.csv")
        for name, embedder in (("words", None), ("words and meaning", Embedder(Wanted(EMBEDDINGS, Path(), KIND)))):
            decisions = Selector(messages, embedder=embedder).decide(Rules(Fraction(4, 5), 3))
            right = [decision.status == "repeat" for decision in decisions if decision.status != "kept"]
            row(f"{part}, by {name}", len(messages), len(right), f"{fmean(right):.0%}")


def nli():
    sets = {name: labelled.load(name)[:: SUMMARY_STEP if "summary" in name else 1] for name in labelled.SETS}
    heading("Balanced accuracy", *sets)
    for name, judge in (
        ("lexical", LexicalJudge()),
        ("nli", NliJudge(labelled.entailment_model(nli_judge.DEFAULT_MODEL))),
    ):
        row(name, *(labelled.balanced_accuracy(answers, faithful(judge, answers)) for answers in sets.values()))
    heading("CPU time, with nothing cached", "Answers", "ms an answer")
    answers = [answer for name in labelled.FITTED_ON for answer in sets[name]]
    model = nli_judge.loaded(find_model(Wanted(nli_judge.DEFAULT_MODEL, Path(), nli_judge.KIND), TORCH_WEIGHTS))
    start = time.process_time()
    faithful(NliJudge(model), answers)
    row("nli", len(answers), round((time.process_time() - start) / len(answers) * 1000))


def cache():
    Embedder(Wanted(EMBEDDINGS, Path(), KIND))  # so that no download is timed
    source = labelled.data_folder() / "retrieval" / "scifact"
    with tempfile.TemporaryDirectory() as scratch:
        suite = {
            "corpus": str(source / "corpus.jsonl"),
            "cases": str(source / "cases.jsonl"),
            "target": {"type": "dense"},
        }
        write_rows(Path(scratch, "ragguard.yaml"), [{"version": 1, "suites": {"scifact": suite}}])
        times = []
        for command in ("accept", "check"):
            start = _childrens_seconds()
            environment = {**ENVIRONMENT, "RAGGUARD_CACHE": str(Path(scratch, "cache"))}
            subprocess.run([*RAGGUARD, command], cwd=scratch, env=environment, check=True, stdout=subprocess.DEVNULL)
            times.append(_childrens_seconds() - start)
    heading("CPU seconds", "First run", "Second run", "Ratio")
    row("dense on scifact", *times, times[1] / times[0])


def _childrens_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


PARTS = {part.__name__: part for part in (drift, search, paraphrases, nli, cache)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", type=PARTS.get, metavar="PART", help="by default, all")
    parts = parser.parse_args().parts
    if None in parts:
        parser.error(f"the parts are {', '.join(PARTS)}")
    for part in parts or PARTS.values():
        part()
