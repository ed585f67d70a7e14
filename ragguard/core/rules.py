"""Every way in which a case or a suite can fail: its name, what it means, and what to do."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import structs

from ragguard.core.ids import digest
from ragguard.core.results import Reason
from ragguard.core.words import fold


class Rule(NamedTuple):
    title: str  # what it means, as a support lead would say it
    remedy: str  # where its check has nothing more exact to say


_OF_RETRIEVAL = {
    "missing-document": Rule(
        "The right document was not found",
        "restore the document, or add the customer's words to it so that search finds it",
    ),
    "missing-fact": Rule(
        "The documents found lack a fact",
        "check that a document holds the fact and that search finds it, or update the case",
    ),
    "missing-passage": Rule(
        "The right passage was not found", "restore the passage, check how it ranks and is chunked, or update the case"
    ),
    "missing-reference": Rule(
        "The documents found do not back the reference",
        "check that the right document comes back, or shorten the reference to what matters",
    ),
    "missing-text": Rule("A document came without its text", "record each document's text, or add it to the corpus"),
    "no-retrieval": Rule(
        "The app does not say what it found", "return retrieved from the app, or give the case a fact"
    ),
}
_OF_EXPECTATIONS = _OF_RETRIEVAL | {
    "fact-not-in-answer": Rule(
        "The answer lacks a fact", "correct the prompt or the document, or list other wordings with {any: [...]}"
    ),
    "wrong-answer": Rule(
        "The answer misses or contradicts the reference",
        "fix the answer; if it is right, add its wording with reference: {any: [...]}",
    ),
    "unmet-rubric": Rule("The answer does not meet the rubric", "fix the prompt, or reword the rubric"),
    "forbidden-text": Rule(
        "Something forbidden was said", "remove the text from the document, or tell the app not to say it"
    ),
    "no-answer": Rule(
        "The customer gets no answer",
        "check that a document covers the question and is found, and that the prompt does not refuse it",
    ),
    "should-not-answer": Rule(
        "The app answers what it should decline",
        "raise min_score or tighten the prompt; if it did decline, add to grounding.refusals",
    ),
}
RULES = _OF_EXPECTATIONS | {
    "empty-answer": Rule("The answer is empty", "find out why the app said nothing"),
    "error-message": Rule("The reply is an error message", "find out why the app failed or gave up"),
    "cut-off": Rule("The answer stops in mid-sentence", "raise the app's token limit, or ask it for shorter answers"),
    "garbled": Rule(
        "The answer is garbled", "check the prompt's template, the model's settings and the text's encoding"
    ),
    "off-topic": Rule("The answer is about something else", "check the prompt and what is retrieved"),
    "changed-claim": Rule(
        "Customers are told something different", "find what changed the answer: the prompt, the model or the documents"
    ),
    "outdated-claim": Rule(
        "Customers are still told what a document used to say",
        "find where the app gets the old statement: its prompt, a cache or the model",
    ),
    "wrong-language": Rule("The answer is in another language", "tell the app to answer in the customer's language"),
    "no-accepted-answer": Rule("There is no accepted answer to compare with", "run ragguard accept"),
    "less-grounded": Rule("Answers rest much less on their sources", "check that the documents still reach the prompt"),
    "repeated-passage": Rule("Many answers share one new passage", "check that the prompt is not leaking"),
    "no-citation": Rule(
        "The answer cites no source",
        "have the app cite a retrieved document as [id], or set grounding.citations to optional",
    ),
    "unknown-citation": Rule(
        "The answer cites something that was not found", "have the app cite only the documents that it was given"
    ),
    "unsupported-number": Rule(
        "The answer gives a figure that its sources lack", "correct the answer, or the document if it is out of date"
    ),
    "derived-number": Rule(
        "The answer gives a figure that it worked out",
        'have the app give the figures that it works from, or say "about" of a rounded one',
    ),
    "unsupported-address": Rule(
        "The answer gives an address that its sources lack", "correct the answer, or the document if it is out of date"
    ),
    "unsupported-statement": Rule(
        "The answer says something that its sources do not",
        "correct the answer or the document; if the judge is wrong, run ragguard calibrate",
    ),
    "dissimilar-answer": Rule(
        "The answer is far from the reference", "correct the answer or the reference, or lower similarity.min"
    ),
    "label-mismatch": Rule("The checks disagree with a label", "correct the label, or run ragguard calibrate"),
    "lost-check": Rule("A check can no longer run", "restore what the check needs, or accept the loss with a reason"),
    "app-error": Rule("The app failed", "fix the app or its target settings, and run again"),
    "judge-error": Rule("The judge gave no verdict", "check the judge's settings and its server, and run again"),
    "check-error": Rule("One of your checks gave no result", "fix the check's function, and run again"),
    "slow-pattern": Rule(
        "A forbidden pattern ran for too long", "simplify it; a repeat inside a repeat is the usual cause"
    ),
}
RETRIEVAL_RULES, EXPECTATION_RULES = frozenset(_OF_RETRIEVAL), frozenset(_OF_EXPECTATIONS)
NON_ANSWERS = ("error-message", "empty-answer", "cut-off", "garbled")  # such a reply is no answer at all
_OWN = Rule("One of your checks fails", "correct the answer, or the check")


def rule_named(name: str) -> Rule:
    """Any name that is not in the table is that of a user's own check."""
    return RULES.get(name, _OWN)


def with_remedy(reason: Reason) -> Reason:
    return reason if reason.remedy else structs.replace(reason, remedy=rule_named(reason.rule).remedy)


# For these rules, missing another text is failing in another way.
_RULES_WITH_SUBJECTS = {"missing-fact", "fact-not-in-answer", "forbidden-text"}
_COUNTED_RULES = {"unknown-citation", "unsupported-statement", "changed-claim"}
_LONGEST_SUBJECT = 60


def fault_of(reason: Reason) -> str:
    has_subject = reason.rule in _RULES_WITH_SUBJECTS and reason.subject
    return f"{reason.rule}:{fold(reason.subject or '')}" if has_subject else reason.rule


def numbered(faults: Iterable[str]) -> tuple[str, ...]:
    """Statements and cited ids change with the wording, so they are counted: a second is RULE:2."""
    counts = Counter(faults)
    later = (f"{rule}:{n}" for rule in _COUNTED_RULES for n in range(2, counts[rule] + 1))
    return (*counts, *later)


def stored(fault: str, *, redact: bool) -> str:
    return digested(fault) if redact or len(fault.partition(":")[2]) > _LONGEST_SUBJECT else fault


def digested(fault: str) -> str:
    """`fault` with its subject hidden. Faults are compared in this form, so that switching `redact` changes none."""
    rule, _, subject = fault.partition(":")
    return fault if not subject or re.fullmatch("#[0-9a-f]{8}", subject) else f"{rule}:#{digest(subject)}"


def rule_of(fault: str) -> str:
    return fault.partition(":")[0]
