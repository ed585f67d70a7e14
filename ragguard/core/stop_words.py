"""English words that say little about a question's subject."""

from __future__ import annotations

_GLUE = """a an and are as at be but by for if in into is it of on or s such that the their then there these they
this to was will with"""
_OTHERS = """about am any been being can could d did do does from get had has have he her his how i its ll m may me
might must my our please re shall she should so some t than them those us ve we were what when where which who whom
why would you your"""

# BM25 weighs common words down by itself, so it drops only the emptiest.
GLUE_WORDS = frozenset(_GLUE.split())
ENGLISH = GLUE_WORDS | frozenset(_OTHERS.split())
