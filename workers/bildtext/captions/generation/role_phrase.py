"""Phrases the role and party that an article gives a pictured person."""

from bildtext.language.interface import Language
from bildtext.schema.analysis import ArticleEntity
from bildtext.schema.sourced_text import SourcedText, copy_span


def build_role_prefix(
    article_guid: str, person: ArticleEntity | None, language: Language, *, is_archive: bool
) -> SourcedText:
    """Return the role that opens a sentence before the name, with a trailing space; empty if none is safe.

    An archive photo gets only a profession, because the person may have had another office or club at the time.
    """
    if person is None or person.role is None or person.shortened:
        return SourcedText()
    if is_archive and not language.person_patterns.profession.fullmatch(person.role.text):
        return SourcedText()
    if person.role_before_name:
        return (copy_span(article_guid, person.role) + " ").capitalise_start()
    if person.role_article:
        return f"{person.role_article.capitalize()} " + copy_span(article_guid, person.role) + " "
    return SourcedText()


def build_role_suffix(
    article_guid: str, person: ArticleEntity | None, *, is_archive: bool, omit_role: bool
) -> SourcedText:
    """Return the text after the name: the party in brackets and, unless `omit_role`, the role between commas.

    The result is empty for an archive photo or a shortened name.
    """
    if person is None or person.shortened or is_archive:
        return SourcedText()
    party = " (" + copy_span(article_guid, person.party) + ")" if person.party else SourcedText()
    if person.role and person.role_after_name and not omit_role:
        return party + ", " + copy_span(article_guid, person.role) + ","
    return party
