"""Builds entities from tagged sentences, each with the attributes that the text gives it."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from bildtext.context.entities.affiliations import find_party
from bildtext.context.entities.coreference import Occurrence, group_occurrences
from bildtext.context.entities.events import add_event_names, find_event_phrase
from bildtext.context.entities.propagation import propagate_person_names
from bildtext.context.entities.roles import find_role
from bildtext.language.interface import Role
from bildtext.language.lexicon import get_lexicon
from bildtext.language.person_names import PersonName
from bildtext.language.registry import get_language
from bildtext.language.role_words import has_tenure_qualifier
from bildtext.language.tokens import TaggedSentence
from bildtext.schema.analysis import ArticleEntity
from bildtext.schema.span import Span


def find_entities(
    sentences: Sequence[TaggedSentence], language: str, listed_people: Sequence[str] = ()
) -> list[list[Occurrence]]:
    """Return the occurrences of each entity in `sentences`. `listed_people` are names from the agency's metadata."""
    return group_occurrences(
        [
            add_event_names(sentence, language)
            for sentence in propagate_person_names(sentences, listed_people, language)
        ],
        language,
    )


def build_entity(occurrences: Sequence[Occurrence], language: str) -> ArticleEntity:
    """Merge the `occurrences` of one entity into an `ArticleEntity`. The first occurrence supplies its name."""
    canonical = occurrences[0]
    entity_type = Counter(occurrence.name.type for occurrence in occurrences).most_common(1)[0][0]
    unsorted_mentions = (occurrence.sentence.get_mention(occurrence.name) for occurrence in occurrences)
    mentions = tuple(sorted(unsorted_mentions, key=lambda mention: (mention.field == "body", mention)))
    if entity_type != "PER":
        phrases = (
            find_event_phrase(occurrence.sentence, occurrence.name, language)
            for occurrence in occurrences
            if entity_type == "EVENT"
        )
        return ArticleEntity(
            type=entity_type, name=canonical.span, mentions=mentions, phrase=next(filter(None, phrases), None)
        )
    reliable = _select_reliable_occurrences(occurrences, language)
    role = _select_role(
        [role for occurrence in reliable if (role := find_role(occurrence.sentence, occurrence.name, language))],
        language,
    )
    return ArticleEntity(
        type="PER",
        name=canonical.span,
        mentions=mentions,
        role=role.span if role else None,
        role_before_name=bool(role and role.before_name),
        role_article=role.article if role else "",
        role_after_name=bool(role and role.after_name),
        party=_get_unanimous_span(
            [find_party(occurrence.sentence, occurrence.name, language) for occurrence in reliable]
        ),
        sex=_infer_sex(reliable, role, language),
        shortened=PersonName.from_text(canonical.span.text).is_shortened,
    )


def _select_reliable_occurrences(occurrences: Sequence[Occurrence], language: str) -> list[Occurrence]:
    """Return the occurrences whose neighbouring words certainly describe this person, full names first."""
    kinship_terms = get_lexicon(language).kinship_terms
    mentions_relatives = any(
        token.text in kinship_terms
        for occurrence in occurrences
        for token in occurrence.sentence.tokens
        if token.word_class != "name"
    )
    # In "der Anwalt Jan Okels" the lawyer is somebody else.
    eligible = [occurrence for occurrence in occurrences if occurrence.is_unambiguous and not occurrence.is_genitive]
    full_names = [occurrence for occurrence in eligible if PersonName.from_text(occurrence.span.text).given]
    # If the text mentions relatives, a surname alone may refer to one of them.
    surnames = (
        []
        if mentions_relatives and full_names
        else [occurrence for occurrence in eligible if not any(occurrence is full_name for full_name in full_names)]
    )
    return full_names + surnames


def _select_role(roles: list[Role], language: str) -> Role | None:
    """Return the first printable role, or else a fallback; None if `roles` is empty.

    A role is skipped if another mention qualifies its tenure, as "Ex-Kanzler" does for "Kanzler".
    """
    qualified_roles = [role for role in roles if has_tenure_qualifier(role.span.text, language)]
    for role in roles:
        qualified_variants = (
            other for other in qualified_roles if other.role_word.lemma[-5:] == role.role_word.lemma[-5:]
        )
        if role.is_printable and (role in qualified_roles or not any(qualified_variants)):
            return role
    return next(iter(qualified_roles or roles), None)


def _get_unanimous_span(spans: Sequence[Span | None]) -> Span | None:
    """Return the first of `spans` if all that are not None have the same text, else None."""
    present = [span for span in spans if span]
    return present[0] if len({span.text for span in present}) == 1 else None


def _infer_sex(occurrences: Sequence[Occurrence], role: Role | None, language: str) -> Literal["f", "m", ""]:
    """Return "f" or "m" if the person's `role` or a title before the name shows it, else ""."""
    lexicon = get_lexicon(language)
    titles = [occurrence.sentence[occurrence.name.start - 1] for occurrence in occurrences]
    titles = [title for title in titles if title.word_class in {"noun", "name"}]
    if (role and role.role_word.is_feminine) or any(title.text in lexicon.female for title in titles):
        return "f"
    has_masculine_role = role and get_language(language).is_male_role(role.role_word)
    return "m" if has_masculine_role or any(title.text in lexicon.male for title in titles) else ""
