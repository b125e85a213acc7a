"""Adds bracketed notes such as "(Archivbild)" to a caption. No length limit removes them."""

from collections.abc import Sequence
from dataclasses import replace

from bildtext.captions.facts.extraction import Facts
from bildtext.captions.generation.length_limit import RemovalPriority, Statement
from bildtext.schema.sourced_text import Edit, SourcedText, copy_span, join_texts


def add_notes(
    statements: Sequence[Statement], facts: Facts, is_year_stated: bool
) -> tuple[list[Statement], list[Statement]]:
    """Return (`statements` with their notes inserted, the notes that follow the context sentence).

    A caption ends in "(Archivbild …)" or "(Symbolbild)". Any other note ends the description, as agencies write it. The
    archive note omits the year if `is_year_stated`.
    """
    phrases, year = facts.language.phrases, facts.date.year
    labels = [phrases.illustration] if "ILLUSTRATION" in facts.parts.marks else []
    if facts.is_archive:
        labels.append(phrases.archive if is_year_stated or year is None else f"{phrases.archive_of_year}{year}")
    trailing_notes = [Statement(SourcedText() + f"({label})") for label in labels[-1:]]
    notes = [
        *(copy_span(facts.photo.guid, span) for span in facts.parts.note_spans),
        *(SourcedText() + label for label in labels[:-1]),
    ]
    notes_text = join_texts("(" + note + ")" for note in notes)
    first_required = next((statement for statement in statements if statement.priority is RemovalPriority.NEVER), None)
    if not notes_text or first_required is None or not first_required.sourced_text.text.endswith("."):
        return [*statements, Statement(notes_text)], trailing_notes
    full_stop_offset = len(first_required.sourced_text) - 1
    annotated = replace(
        first_required,
        additions=[
            *first_required.additions,
            (RemovalPriority.NEVER, Edit(full_stop_offset, full_stop_offset, " " + notes_text)),
        ],
    )
    return [annotated if statement is first_required else statement for statement in statements], trailing_notes
