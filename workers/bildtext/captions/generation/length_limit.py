"""Shortens a caption to a length limit by removing its optional parts in order of priority."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from bildtext.schema.sourced_text import Edit, SourcedText, join_texts


class RemovalPriority(IntEnum):
    """The kinds of optional caption parts, in the order in which they are removed."""

    NOTHING = 0
    ROLE = 1
    DETAIL = 2
    CLAUSE = 3
    ADJUNCT = 4
    APPOSITION = 5
    SETTING = 6
    NEVER = 7


@dataclass(slots=True)
class Statement:
    """A sentence of a caption, with the edits that lengthen or shorten it."""

    sourced_text: SourcedText
    priority: RemovalPriority = RemovalPriority.NEVER
    """The removal level at which the whole sentence is removed."""
    additions: list[tuple[RemovalPriority, Edit]] = field(default_factory=list)
    """Each edit is applied while the removal level is below its priority."""
    deletions: list[tuple[RemovalPriority, Edit]] = field(default_factory=list)
    """Each edit is applied once the removal level reaches its priority."""

    def render_text(self, removal_level: RemovalPriority) -> SourcedText:
        """Return the sentence without the parts whose priority is at most `removal_level`."""
        if self.priority <= removal_level:
            return SourcedText()
        edits = [edit for priority, edit in self.additions if priority > removal_level]
        return self.sourced_text.apply_edits(
            edits + [edit for priority, edit in self.deletions if priority <= removal_level]
        )


def render_statements(statements: Sequence[Statement], max_length: int | None) -> SourcedText:
    """Join `statements`, removing optional parts until the text fits `max_length` (None means no limit).

    If no removal level is enough, return the shortest form, which exceeds `max_length`.
    """
    for removal_level in list(RemovalPriority)[:-1]:
        sourced_text = join_texts(statement.render_text(removal_level) for statement in statements)
        if max_length is None or len(sourced_text) <= max_length:
            break
    return sourced_text
