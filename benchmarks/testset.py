"""The test-set commands beside a reference, as whole processes in turn.

Run: RAGGUARD_DATA=FOLDER python benchmarks/testset.py [JOB ...]     (needs the `bench` extra)
"""

import csv
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RAGGUARD = [sys.executable, "-m", "ragguard"]
MINHASH = r"""
import csv, re
from datasketch import MinHash, MinHashLSH

with open("messages.csv", encoding="utf-8", newline="") as file:
    texts = [row["text"].lower() for row in csv.DictReader(file)]
index = MinHashLSH(threshold=0.8, num_perm=128)
sketches = MinHash.generator(({word.encode() for word in re.findall(r"\w+", text)} for text in texts), num_perm=128)
for row, sketch in enumerate(sketches):
    if not index.query(sketch):
        index.insert(row, sketch)
"""
BUILD_AND_MINHASH = [*RAGGUARD, "build", "messages.csv", "--format", "json"], [sys.executable, "-c", MINHASH]


def build_10k(folder, data):
    """build on banking77's 10,003 messages, beside datasketch's approximation"""
    shutil.copyfile(data / "banking77/train.csv", folder / "messages.csv")
    return BUILD_AND_MINHASH


def build_100k(folder, data):
    """build on 100,000 messages, each the halves of two from banking77, beside datasketch"""
    with (data / "banking77/train.csv").open(encoding="utf-8", newline="") as file:
        real = [(row["text"].split(), row["category"]) for row in csv.DictReader(file)]
    pick = random.Random(0)
    with (folder / "messages.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["text", "topic"])
        for _ in range(100_000):
            (head, topic), (tail, _) = pick.sample(real, 2)
            table.writerow([" ".join(head[: len(head) // 2 + 1] + tail[len(tail) // 2 :]), topic])
    return BUILD_AND_MINHASH


def coverage(folder, data):
    """coverage on xquad-en, beside check"""
    _accepted_suite(folder, data / "retrieval/xquad-en")
    return [*RAGGUARD, "coverage"], [*RAGGUARD, "check"]


def validate(folder, data):
    """validate on SciFact's 5,183 documents with 100,000 traces, beside check"""
    source = data / "retrieval/scifact"
    ids = [json.loads(line)["id"] for line in (source / "corpus.jsonl").read_bytes().splitlines()]
    pick = random.Random(0)
    with (folder / "traces.jsonl").open("w", encoding="utf-8") as file:
        for number in range(100_000):
            found = pick.sample(ids, 5)
            trace = {"id": f"t{number}", "question": f"Claim {number}", "retrieved": found, "expected": found[1]}
            print(json.dumps(trace), file=file)
    _accepted_suite(folder, source, traces="traces.jsonl")
    return [*RAGGUARD, "validate"], [*RAGGUARD, "check"]


# Each job with the highest ratio that it should show, where it has a goal.
JOBS = {build_10k: 0.4, build_100k: None, coverage: 20, validate: None}


def _accepted_suite(folder, source, **more):
    suite = {
        role: shutil.copyfile(source / f"{role}.jsonl", folder / f"{role}.jsonl").name for role in ("corpus", "cases")
    }
    (folder / "ragguard.yaml").write_text(json.dumps({"version": 1, "suites": {"faq": {**suite, **more}}}))
    _seconds([*RAGGUARD, "accept"], folder)


def _seconds(command, folder):
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(job, data, runs=3):
    """The median seconds of our command and of its reference. `job(folder, data)` sets up and returns the two."""
    with tempfile.TemporaryDirectory() as folder:
        commands = job(Path(folder), data)
        pairs = [[_seconds(command, folder) for command in commands] for _ in range(runs)]
    return tuple(map(statistics.median, zip(*pairs, strict=True)))


def main(names):
    jobs = {job.__name__: job for job in JOBS}
    if not os.environ.get("RAGGUARD_DATA") or not set(names) <= jobs.keys():
        sys.exit(f"{__doc__}\nJobs: {', '.join(jobs)}")
    for name in names or jobs:
        job = jobs[name]
        ours, reference = measure(job, Path(os.environ["RAGGUARD_DATA"]))
        ratio, goal = ours / reference, JOBS[job]
        verdict = f"; the goal of {goal} is {'met' if ratio <= goal else 'MISSED'}" if goal else ""
        print(f"{job.__doc__}\n  {ours:.2f} s against {reference:.2f} s: {ratio:.2f} times{verdict}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
