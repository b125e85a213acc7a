"""Editors' decisions on records, as stored in `wire.reviews`."""

from dataclasses import dataclass
from typing import Literal

from pydantic import AwareDatetime

from bildtext.schema.record import Action

TextField = Literal["caption", "alt_text"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Approval:
    """The texts of a record as an editor approved them."""

    caption: str
    alt_text: str | None = None
    """None keeps the generated alt text."""
    own: tuple[TextField, ...] = ()
    """The fields that the editor wrote. The others are generated, and are regenerated when a source is corrected."""
    person: str | None = None
    """The suggested person whom the editor confirmed as pictured."""
    reasons: tuple[str, ...] = ()
    """The review reasons that the editor overruled."""
    basis: str = ""
    """The hash of the source fields at the time of approval; see `compute_basis_hash`."""
    inferred: bool = False
    """True if the article was matched by similarity or by an editor, so that the approval confirms the match."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """One action of an editor on one record. The field names are stored in `wire.reviews`."""

    format: Literal[1] = 1
    id: str
    photo: str
    """The photo's guid."""
    article: str | None
    """The guid of the record's article; None for the photo-only record."""
    number: int
    """The sequence number among the photo's decisions. It orders them, because clocks differ and jump."""
    follows: str | None
    """The id of the decision that was in effect on the record displayed to the editor."""
    editor: str
    time: AwareDatetime
    action: Action
    approval: Approval | None = None
    target: str | None = None
    """The guid of the article that "change-article" selected; None for no article."""
