"""Generates a caption from the agency's description."""

import re

from bildtext.captions.facts.extraction import Facts
from bildtext.captions.facts.locations import needs_location
from bildtext.captions.generation.length_limit import RemovalPriority, Statement
from bildtext.captions.generation.location_phrase import add_setting
from bildtext.captions.generation.optional_clauses import find_deletions, has_required_marker
from bildtext.captions.generation.role_phrase import build_role_prefix, build_role_suffix
from bildtext.captions.generation.scene_caption import build_name_list
from bildtext.language.parsed_sentence import NameSpan, ParsedSentence
from bildtext.schema.sourced_text import Edit, SourcedText, copy_span, join_texts


def build_description_statements(facts: Facts) -> list[Statement]:
    """Return the description as statements, adding the fixture, location, subject's role and omitted people.

    `facts.description.sentences` must not be empty.
    """
    first_sentence, *other_sentences = facts.description.sentences
    statements = _build_opening(first_sentence, facts)
    statements[0].additions += _build_role_additions(first_sentence, facts)
    other_statements = [
        Statement(
            sentence.sourced_text, RemovalPriority.NEVER if _is_required(sentence, facts) else RemovalPriority.DETAIL
        )
        for sentence in other_sentences
    ]
    for sentence, statement in zip((first_sentence, *other_sentences), (statements[0], *other_statements), strict=True):
        statement.deletions += find_deletions(sentence, find_pictured_names(sentence, facts), facts.language)
    omitted_people = [person for person in facts.people.pictured if not person.is_described]
    is_additional = len(omitted_people) < len(facts.people.pictured)
    return [
        *_build_heading(facts),
        statements[0],
        *other_statements,
        *statements[1:],
        *build_name_list(omitted_people, facts, is_additional=is_additional),
    ]


def find_pictured_names(sentence: ParsedSentence, facts: Facts) -> list[NameSpan]:
    """Return the names in `sentence` that refer to pictured people."""
    return [name for name in sentence.people if facts.people.find_pictured_person(name.text)]


def _build_opening(sentence: ParsedSentence, facts: Facts) -> list[Statement]:
    """Return the first sentence with the teams and the location added, unless the description has them."""
    if not facts.description.describes_image:
        return [Statement(sentence.sourced_text)]
    teams_phrase = build_teams_phrase(facts)
    has_location = not all(
        needs_location(other, facts.location, facts.language) for other in facts.description.sentences
    )
    if facts.location.city is None and "HANDOUT" in facts.parts.marks:
        has_location = True  # A handout's country is often only its sender's.
    elif teams_phrase and facts.location.city and (phrase := facts.location.build_phrase(facts.language)):
        # A team is often named for the town, which does not say where the game was played.
        has_location = phrase.text in sentence.text
    elif (
        (fixture := facts.parts.fixture)
        and (phrase := facts.location.build_phrase(facts.language))
        and _build_heading(facts)
    ):
        has_location = has_location or phrase.text in fixture.line.text
    return add_setting(sentence, teams_phrase, None if has_location else facts.location, facts.language, is_game=True)


def build_teams_phrase(facts: Facts) -> SourcedText | None:
    """Return "A gegen B" for the fixture, or "gegen B" if the pictured player is A.

    Return None if the photo is not of a game, or if the description already names the only opponent.
    """
    teams, phrases = _get_teams(facts), facts.language.phrases
    opponents = [team for team in teams if not facts.people.find_pictured_person(team.text)]
    if len(opponents) == 2:
        return join_texts(teams, phrases.versus)
    unnamed_opponents = [
        team for team in opponents if not any(team.text in sentence.text for sentence in facts.description.sentences)
    ]
    return phrases.against + unnamed_opponents[0] if unnamed_opponents else None


def _get_teams(facts: Facts) -> list[SourcedText]:
    """Return the home and away team of the game at which the photo was taken; empty if it shows no game."""
    fixture = facts.parts.fixture
    if fixture is None or fixture.home is None or fixture.away is None:
        return []
    texts = (fixture.line.text, *(sentence.text for sentence in facts.description.sentences[:1]))
    if any(map(facts.language.sentence_patterns.off_pitch.search, texts)):
        return []
    return [copy_span(facts.photo.guid, team) for team in (fixture.home, fixture.away)]


def _build_heading(facts: Facts) -> list[Statement]:
    """Return the fixture line as a lead-in that ends in a colon, for a photo that shows no game of two teams."""
    fixture = facts.parts.fixture
    if fixture is None or _get_teams(facts):
        return []
    heading = copy_span(facts.photo.guid, fixture.line)
    if any(person.name.text in heading.text for person in facts.people.pictured):
        return []
    edits = [Edit(colon.start(), colon.start() + 1, ",") for colon in re.finditer(": ", heading.text)]
    if fixture.home and fixture.away and heading.text[fixture.home.end - fixture.line.start :].startswith(" - "):
        dash_offset = fixture.home.end - fixture.line.start
        edits.append(Edit(dash_offset, dash_offset + len(" - "), facts.language.phrases.versus))
    return [Statement(heading.apply_edits(edits) + ":", RemovalPriority.DETAIL)]


def _build_role_additions(sentence: ParsedSentence, facts: Facts) -> list[tuple[RemovalPriority, Edit]]:
    """Return edits that add the article's role and party to the subject, if `sentence` has only the bare name."""
    names = find_pictured_names(sentence, facts)
    if facts.story is None or not names or names[0].start or not facts.description.describes_image:
        return []
    name, guid = names[0], facts.story.article.guid
    article_person = facts.find_article_person(name.text)
    caption_person = name.entity
    is_bare_name = (
        sentence.verb is not None and sentence.masked_text[name.end : sentence.verb.start].strip(" (_)") == ""
    )
    if (
        not is_bare_name
        or article_person is None
        or (caption_person and caption_person.role)
        or (article_person.role and article_person.role.text in sentence.text)
    ):
        return []
    prefix = build_role_prefix(guid, article_person, facts.language, is_archive=facts.is_archive)
    additions = [(RemovalPriority.ROLE, Edit(0, 0, prefix))]
    if sentence.verb and sentence.verb.start == name.end + 1:
        suffix = build_role_suffix(guid, article_person, is_archive=facts.is_archive, omit_role=bool(prefix))
        additions.append((RemovalPriority.ROLE, Edit(name.end, name.end, suffix)))
    return additions


def _is_required(sentence: ParsedSentence, facts: Facts) -> bool:
    """Return True if `sentence` has a position marker, an alteration note or a pictured person's name."""
    return has_required_marker(sentence.text) or bool(find_pictured_names(sentence, facts))
