"""The match between a photo and an article."""

from dataclasses import dataclass
from typing import Literal

MatchKind = Literal["link", "reference", "title", "similarity", "editor"]


@dataclass(frozen=True, slots=True)
class Match:
    """An article that a photo belongs to, with the method that found it."""

    guid: str
    """The article's guid."""
    kind: MatchKind
    score: float = 1.0
    """The confidence, from 0 to 1."""
    certain: bool = True
    """False sends the record to review."""
