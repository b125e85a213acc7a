"""Locates the German constructions that need a comma: appositions after a name, and subordinate clauses.

The patterns apply to text whose brackets and quotations are masked with underscores.
"""

import re
from collections.abc import Collection, Sequence

from bildtext.language.tokens import Token

_BRACKETS = r"(?: \(_*\))"
_ADJECTIVE = r"(?:[a-zäöü]+ )"
_NOUN = r"[A-ZÄÖÜ][\w-]+"
_CONJUNCTIONS = r"während(?! (?:de[rs]|eine[rs]) )|weil|obwohl"
"""Conjunctions that always follow a comma. Before a genitive article, "während" is a preposition."""

APPOSITION = re.compile(rf"{_BRACKETS}*, {_ADJECTIVE}?(?P<role>{_NOUN})[^,]*")
"""Matches from the end of a name to the next comma: " (SPD), Ministerin für Arbeit"."""
APPOSITION_BEFORE_VERB = re.compile(r", (?:(?! [-–] | (?:Der|Die|Das|Er|Sie) )[^,:;.]){1,120}")
"""Matches an apposition that has no closing comma and does not run into another sentence."""
APPOSITION_BEFORE_NAME = re.compile(rf", (?P<role>{_ADJECTIVE}?(?P<head>{_NOUN})(?: [^,]+)?) und (?:{_NOUN} )?")
"""Matches the text between two listed names if it lacks its closing comma: ", Ministerin für Arbeit und "."""
BRACKETS_BEFORE_ROLE = re.compile(rf"(?P<comma>,?){_BRACKETS}+(?= (?P<role>{_NOUN})(?P<closed>[^,]*,)?)")
"""Matches the brackets after a name if no comma separates them from the next noun: " (SPD)" before " Ministerin".

The group `comma` is a misplaced comma before the brackets, and `closed` is set if a comma follows the role.
"""
CLAUSE_WITHOUT_COMMA = re.compile(rf"^[^,]*\w (?:{_CONJUNCTIONS}|nachdem|dass|bevor) [^,]+$")
"""Matches text that ends in a subordinate clause and has no comma."""
CLAUSE_COMMA_POSITION = re.compile(rf"(?<=\w)(?<! und)(?<! auch)(?<! nur)(?= (?:{_CONJUNCTIONS}) [^,]+\.$)")
"""Matches the empty string at which a comma is certain to belong before a final subordinate clause."""


def find_clause_end(tokens: Sequence[Token], start: int, delimiters: Collection[str] = (",",)) -> int:
    """Return the index of the first token at or after `start` that is one of `delimiters`, or else `len(tokens)`."""
    return next((index for index in range(start, len(tokens)) if tokens[index].text in delimiters), len(tokens))
