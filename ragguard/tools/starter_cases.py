"""The cases that `init` makes from the documents alone, and the example that it writes when it is given none."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from ragguard.core.ids import derive_id, distinct_ids
from ragguard.core.results import grouped
from ragguard.core.rows import INTRODUCTION, Document
from ragguard.core.words import words
from ragguard.system.privacy import Privacy
from ragguard.targets.search import Retriever, Search
from ragguard.text.facts import holds_fact
from ragguard.text.markup import rendered, without_links
from ragguard.tools.case_files import CaseRow, one_or_all
from ragguard.tools.corpus_search import written_figures

MOST_FACTS = 8
TOP_K = 5  # above the default, or an edit elsewhere could push out an entry that comes second or third
_RIVALS = 8  # entries that could come back with the right one, and hide that its figure has changed
_MOST_CONTEXT = 4  # words
_ASKING_HEADING = re.compile(r"^#{2,6} +([^\n?？؟]{12,200}[?？؟])", re.MULTILINE)

EXAMPLE_FAQ = """\
# Riverside Pool: questions and answers

## When is the pool open? {#hours}

Lanes open at 6:30 on weekdays and at 8:00 at weekends. The last swim ends at 21:00.

## How much does a swim cost? {#prices}

A single swim costs $7 for adults and $4 for children. A monthly pass is $45.

## Can I cancel my monthly pass? {#cancelling}

Yes. Tell reception 14 days before the pass renews, and you will not be charged again.

## Do you teach children to swim? {#lessons}

Lessons run on Saturday mornings for children aged 4 to 12, in groups of six.

## What happens to lost property? {#lost-property}

Reception keeps towels, goggles and clothes for 30 days, and then gives them to charity.
"""

EXAMPLE_CASES = """\
# A case is a question, and what a good reply to it looks like.

# fact: text that must come back, whichever entry holds it.
- id: adult-price
  question: What does a swim cost for an adult?
  fact: $7

# expected: the id of the entry that answers the question.
- id: swimming-lessons
  question: Are there lessons for my children?
  expected: lessons

- id: weekday-opening
  question: What time do the lanes open on weekdays?
  expected: hours
  fact: "6:30"

- id: notice-period
  question: How do I cancel before my pass renews?
  fact:
    any: [14 days, two weeks]

- id: lost-goggles
  question: I lost my goggles, how long are they kept?
  expected: lost-property
  fact: 30 days

# unanswerable: the FAQ does not cover it, so nothing should come back.
- id: sauna
  question: Is there a sauna?
  unanswerable: true
"""


def is_page(document: Document) -> bool:
    return document.id == document.page


def is_entry(document: Document) -> bool:
    return not is_page(document) and not document.id.endswith(INTRODUCTION)


def is_faq(documents: Sequence[Document]) -> bool:
    """A site's few pages of questions do not make it one. Cases on them would fail for ordinary edits."""
    return sum(map(is_entry, documents)) >= sum(map(is_page, documents))


def own_questions(documents: Sequence[Document]) -> list[str]:
    """What each document can be asked: a heading that is a question, else its title, else its first words."""
    found = []
    for document in documents:
        heading = is_page(document) and _ASKING_HEADING.search(document.text)
        asked = without_links(rendered(heading[1])) if heading else _question(document)
        found.append(asked or " ".join(rendered(document.text[:2000]).split()[:20])[:200])
    return [question for question in dict.fromkeys(found) if words(question)]


def faq_cases(documents: Sequence[Document], search: Search) -> list[CaseRow]:
    """A case for each question of an FAQ, with its entry and its figures. Entries that ask the same share one."""
    privacy = Privacy(documents)
    askers = grouped(filter(is_entry, documents), lambda entry: " ".join(words(_question(entry))))
    if not (groups := [group for asked, group in askers.items() if asked]):
        return []
    questions = [privacy.text(_question(group[0])) for group in groups]
    retriever, cases = Retriever(search, documents, questions), []
    stems = [
        group[0].id if len(group) == 1 and question == _question(group[0]) else derive_id(question)
        for group, question in zip(groups, questions, strict=True)
    ]
    for name, question, group in zip(distinct_ids(questions, stems, (), str), questions, groups, strict=True):
        ranked = retriever.search(question, _RIVALS)
        facts = [
            fact
            for entry in group
            if any(found.id == entry.id for found in ranked[:TOP_K])
            for fact in _facts(entry, [rendered(found.text or "") for found in ranked if found.id != entry.id])
            if privacy.text(fact) == fact
        ]
        fact = one_or_all(list(dict.fromkeys(facts))[:MOST_FACTS])
        cases.append(CaseRow(name, question, group[0].topic, one_or_all([entry.id for entry in group]), fact))
    return cases


def _question(document: Document) -> str:
    """The title's first line, as a title may list several wordings."""
    return " ".join(document.title.strip().partition("\n")[0].split())


def _facts(entry: Document, rivals: Sequence[str]) -> Iterator[str]:
    """For each of the answer's figures, the shortest wording that stands nowhere else, so that a change fails it."""
    own, elsewhere = rendered(entry.content), [entry.title, *rivals]
    quantities = [figure for figure in written_figures(entry.text) if figure.is_quantity]
    for figure in sorted(quantities, key=lambda it: it.value.kind == "number")[: 2 * MOST_FACTS]:
        # A figure that is denied, or is one end of a range, is no fact by itself.
        held = takewhile(lambda wording: holds_fact(own, [wording]), figure.wordings(_MOST_CONTEXT))
        yield from islice((it for it in held if not any(holds_fact(other, [it]) for other in elsewhere)), 1)
