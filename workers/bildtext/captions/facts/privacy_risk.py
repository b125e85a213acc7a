"""No guilt by adjacency: who may not stand beside a story on crime, courts, illness, abuse or an accident."""

import re
from collections.abc import Sequence
from enum import IntEnum

from bildtext.captions.facts.extraction import Facts
from bildtext.context.sensitivity import is_sensitive
from bildtext.language.interface import Language
from bildtext.language.parsed_sentence import NameSpan, ParsedSentence
from bildtext.language.person_names import are_namesakes, is_same_person, is_shortened_form
from bildtext.language.role_words import find_role_word
from bildtext.schema.analysis import Analysis, Story
from bildtext.wire.agency_caption.sentences import find_position_marks

_NAME_AFTER = re.compile(r" [«„\"“]_+[»“\"”]|(?: [A-ZÄÖÜ][\w.-]*\w){1,3}")


class PrivacyRisk(IntEnum):
    NONE = 0
    PUBLIC = 1
    """A holder of public office whom the story does not name: no context, but nothing to review."""
    PRIVATE = 2


def assess_privacy_risk(facts: Facts, *, described: bool) -> PrivacyRisk:
    """Judge the picture as the agency's description tells it, or else as the scene and the pictured names do."""
    story, scene, language, context = facts.story, facts.scene, facts.language, facts.description.context
    if not (story.analysis.sensitive if story else context and is_sensitive(context.text, language.code)):
        return PrivacyRisk.NONE
    lines = facts.description.sentences if described else [facts.scene_sentence] if facts.scene_sentence else []
    names = [person.display_name.text for person in facts.people.pictured]
    seen = (scene.people or 0) if scene else 0
    if not lines and not names:
        return PrivacyRisk.PRIVATE
    # One name accounts for the scene's "ein Mann", but no list of names is sure to account for a group.
    accounted_for = not described and bool(names) and seen == 1
    if not accounted_for and shows_unnamed_person(lines, story.analysis if story else Analysis(), language):
        return PrivacyRisk.PRIVATE
    exempt = any(
        kind.search(line.text)
        for line in lines
        for kind in (language.person_patterns.uniformed, language.person_patterns.crowd)
    )
    if seen > len(names) and not exempt and not (described and names):
        return PrivacyRisk.PRIVATE
    if story is None:
        return PrivacyRisk.NONE
    # Behind a named subject, an institution is only the setting.
    if described and not names and any(_shows_other_institution(line, facts, story) for line in lines):
        return PrivacyRisk.PRIVATE
    strangers = [name for name in (*names, *facts.people.companions * described) if not _is_in_story(name, story)]
    public = all(any(_holds_office(name, line, language) for line in facts.description.sentences) for name in strangers)
    return PrivacyRisk.NONE if not strangers else PrivacyRisk.PUBLIC if public else PrivacyRisk.PRIVATE


def shows_unnamed_person(lines: Sequence[ParsedSentence], analysis: Analysis, language: Language) -> bool:
    """The sentences put an unnamed civilian or a child in the picture, or staff or a crowd that the story accuses."""
    people = language.person_patterns
    for line in lines:
        text = _mask_named_people(line)
        staff, crowd = people.uniformed.search(text), people.crowd.search(text)
        if (staff and analysis.accuses_uniformed) or (crowd and analysis.accuses_crowd):
            return True
        if (staff and people.escorted.search(text, staff.end())) or (
            not staff and not crowd and _has_position_after_noun(text, line)
        ):
            return True
        text = people.uniformed.sub(lambda found: "_" * len(found[0]), text)
        if people.child.search(text) or people.civilian.search(text) or _mentions_individual(line, text, language):
            return True
    return False


def _is_in_story(name: str, story: Story) -> bool:
    people = [named.name.text for named in story.analysis.entities if named.type == "PER"]
    if name in _get_story_text(story) or any(is_shortened_form(other, name) for other in people):
        return True
    return any(is_same_person(name, other) for other in people) and not any(
        are_namesakes(name, other) for other in people
    )


def _holds_office(person: str, line: ParsedSentence, language: Language) -> bool:
    names = (name for name in line.names if name.type == "PER" and is_same_person(name.text, person))
    return any(language.person_patterns.office.search(line.text, *_get_name_phrase_range(line, name)) for name in names)


def _shows_other_institution(line: ParsedSentence, facts: Facts, story: Story) -> bool:
    """The sentence names a school, a firm or the like that the article never mentions. Authorities do not count."""
    people, known, unnamed = facts.language.person_patterns, _get_story_text(story).casefold(), _mask_named_people(line)
    names = [
        name.text
        for name in line.names
        if name.type == "ORG" and unnamed[name.start] != "_" and line.is_proper_name(name)
    ]
    town = (
        facts.location.city.text
        if facts.location.city and not facts.location.is_named_in(_get_story_text(story))
        else ""
    )
    names += [_get_institution_name(line, kind, town) for kind in people.institution.finditer(unnamed)]
    return any(
        re.sub(r"(?<=....)e?s$", "", word) not in known
        for name in names
        if not people.public_body.search(name)
        for word in re.findall(r"\w{3,}", name.casefold())
    )


def _get_institution_name(line: ParsedSentence, kind: re.Match[str], town: str) -> str:
    """Return the noun with the name after it. "Eine Kita" is told apart by its town, unless seen from inside."""
    if name := _NAME_AFTER.match(line.masked_text, kind.end()):
        return line.text[kind.start() : name.end()]
    inside = line.masked_text.endswith(("in einem ", "in einer ", "in a "), 0, kind.start())
    return "" if inside else f"{kind[0]} {town}"


def _get_story_text(story: Story) -> str:
    return f"{story.article.headline}\n{story.article.teaser}\n{story.article.body}"


def _get_name_phrase_range(line: ParsedSentence, name: NameSpan) -> tuple[int, int]:
    """Return the stretch of a name with its titles, its brackets and its apposition."""
    before = re.search(r"(?:[A-ZÄÖÜ][\w-]*,? ){1,3}$", line.masked_text[max(0, name.start - 90) : name.start])
    after = re.compile(r"(?:\s?\(_*\))*(?:, [^,]{1,120}(?=,|\.$))?").match(line.masked_text, name.end)
    end = after.end() if after else name.end
    verb_inside = line.verb is not None and name.end <= line.verb.start < end
    return name.start - (len(before[0]) if before else 0), line.verb.start if line.verb and verb_inside else end


def _mask_named_people(line: ParsedSentence) -> str:
    text = line.masked_text
    for name in line.names:
        if name.type == "PER" and line.is_proper_name(name):
            start, end = _get_name_phrase_range(line, name)
            text = text[:start] + "_" * (end - start) + text[end:]
    return text


def _has_position_after_noun(text: str, line: ParsedSentence) -> bool:
    """A position mark follows a noun that is no name: "der Vermieter (l)"."""
    marks = find_position_marks(line.text, 0, len(line.text))
    return any(re.search(r"[^\W_] \($", text[: mark.start()][-3:]) and "-" not in mark[0] for mark in marks)


def _mentions_individual(line: ParsedSentence, text: str, language: Language) -> bool:
    """It says "ein Dachdecker", "zwei Winzerinnen", "der Wirt" or, of a crowd, "ein Zuschauer"."""
    head = next((word for word in line.tokens if word in line.subject_tokens and word.word_class == "noun"), None)
    exempt = (language.person_patterns.crowd, language.person_patterns.office)
    role = head.text if head and text[head.start] != "_" and find_role_word(head.text, language.code) else ""
    if role and not any(kind.search(role) for kind in exempt):
        return True
    for index, word in enumerate(line.tokens):
        noun = next((later for later in line.tokens[index + 1 : index + 4] if later.word_class == "noun"), None)
        if noun and text[noun.start] != "_" and language.person_patterns.individual_determiner.fullmatch(word.text):
            one_of_many = language.person_patterns.crowd.fullmatch(
                noun.text
            ) and not language.person_patterns.collective_noun.fullmatch(noun.text)
            if one_of_many or find_role_word(noun.text.removesuffix("nen"), language.code):
                return True
    return False
