"""Generates a caption from the model's scene, with names in its person slot or in a list after it."""

import re
from collections.abc import Sequence

from bildtext.captions.facts.extraction import Facts
from bildtext.captions.facts.pictured_people import Person
from bildtext.captions.generation.length_limit import RemovalPriority, Statement
from bildtext.captions.generation.location_phrase import add_setting, build_location_sentence
from bildtext.captions.generation.role_phrase import build_role_prefix, build_role_suffix
from bildtext.language.interface import Language
from bildtext.language.lexicon import get_markers
from bildtext.language.parsed_sentence import VERB_CLASSES, ParsedSentence
from bildtext.schema.sourced_text import Edit, SourcedText, copy_span, join_texts
from bildtext.schema.span import Span


def build_scene_statements(
    facts: Facts, people: Sequence[Person], teams_phrase: SourcedText | None = None
) -> list[Statement]:
    """Return the scene as statements, with the event or `teams_phrase`, the location and the names of `people`.

    Without a scene, return only the fixture or event, the names and the location.
    """
    sentence, language = facts.scene_sentence, facts.language
    if sentence is None:
        return [
            *_build_fallback_statement(facts),
            *build_name_list(people, facts),
            *build_location_sentence(facts.location, language),
        ]
    event = None if teams_phrase else _build_event_phrase(facts)
    location = None if event and facts.location.is_named_in(event.text) else facts.location
    verb = _get_closing_verb(facts) if sentence.verb is None else None
    statement, *following_statements = add_setting(
        sentence, teams_phrase or event, location, language, is_game=bool(teams_phrase), verb_added=bool(verb)
    )
    setting = list(statement.additions)
    if verb:
        before_setting, after_setting = (
            (RemovalPriority.NEVER, Edit(sentence.end, sentence.end, text)) for text in verb
        )
        statement.additions = [before_setting, *setting, after_setting]
    if location and setting and location.build_phrase(language) and facts.scene:
        location_slots = (slot for slot in facts.scene.slots if slot.type == "LOC" and slot.start > 0)
        statement.additions += [(RemovalPriority.SETTING, Edit(slot.start - 1, slot.end)) for slot in location_slots]
    if not (len(people) == 1 and (slot_edits := fill_person_slot(facts, people[0], keep_appearance=False))):
        return [statement, *following_statements, *build_name_list(people, facts)]
    if verb and not setting and slot_edits[0].end == sentence.end:
        # "Ria Sand ist zu sehen" would add nothing to the name list.
        return [*build_name_list(people, facts), *following_statements]
    statement.additions += [(RemovalPriority.NEVER, edit) for edit in slot_edits]
    article_person = facts.find_article_person(people[0].name.text)
    if facts.story and article_person and not people[0].protected_name:
        guid = facts.story.article.guid
        prefix = build_role_prefix(guid, article_person, language, is_archive=facts.is_archive)
        suffix = build_role_suffix(
            guid, article_person, is_archive=facts.is_archive, omit_role=bool(prefix) or sentence.verb is None
        )
        statement.additions[:0] = [
            (RemovalPriority.ROLE, Edit(0, 0, prefix)),
            (RemovalPriority.ROLE, Edit(slot_edits[0].end, slot_edits[0].end, suffix)),
        ]
    return [statement, *following_statements]


def fill_person_slot(facts: Facts, person: Person, *, keep_appearance: bool) -> list[Edit]:
    """Return the edits that replace the scene's subject by `person`; empty if the name does not fit the scene.

    The first edit inserts the name. Unless `keep_appearance`, a phrase about clothing is dropped if the sentence says
    anything else.
    """
    scene, sentence, patterns = facts.scene, facts.scene_sentence, facts.language.person_patterns
    if (
        scene is None
        or sentence is None
        or scene.people != 1
        or len(facts.people.pictured) > 1
        or facts.people.companions
    ):
        return []
    slots = [slot for slot in scene.slots if slot.type == "PER"]
    if (
        len(slots) != 1
        or slots[0].start
        or not _accepts_name(sentence, slots[0].end, _get_sex(facts, person), facts.language)
    ):
        return []
    end = slots[0].end
    if patterns.child.search(sentence.text) or patterns.uniformed.search(sentence.text, 0, end):
        return []
    edits = [Edit(0, end, person.display_name)]
    if sentence.verb and sentence.verb.start > end + 1 and facts.language.verb_second:
        # "Eine Frau in einem Kleid steht" becomes "Ria Sand steht in einem Kleid".
        edits.append(Edit(end, sentence.verb.start - 1))
        # After "spricht", a phrase with "mit" would name the person spoken to.
        is_movable = facts.language.sentence_patterns.posture_verb.fullmatch(sentence.verb.text) or not any(
            sentence.text.startswith(f" {word} ", end)
            for word in get_markers(facts.language.code).companion_prepositions
        )
        if is_movable and (keep_appearance or sentence.adverbial_offset == sentence.end):
            edits.append(
                Edit(
                    sentence.adverbial_offset,
                    sentence.adverbial_offset,
                    sentence.sourced_text[end : sentence.verb.start - 1],
                )
            )
    return edits


def build_name_list(people: Sequence[Person], facts: Facts, *, is_additional: bool = False) -> list[Statement]:
    """Return a statement such as "Im Bild: A, B und C.", which implies no positions; empty without `people`.

    `is_additional` selects the variant "Im Bild außerdem: …".
    """
    if not people:
        return []
    phrases = facts.language.phrases
    *leading_names, last_name = (person.display_name for person in people)
    names = join_texts([join_texts(leading_names, ", "), last_name], phrases.conjunction)
    opening = phrases.also_pictured if is_additional else phrases.pictured
    statement = Statement(opening + names + ("" if names.text.endswith(".") else "."))
    article_person = facts.find_article_person(people[0].name.text)
    if (
        facts.story
        and article_person
        and article_person.role_before_name
        and not leading_names
        and not people[0].protected_name
    ):
        role = build_role_prefix(facts.story.article.guid, article_person, facts.language, is_archive=facts.is_archive)
        statement.additions.append((RemovalPriority.ROLE, Edit(len(opening), len(opening), role)))
    return [statement]


def _get_closing_verb(facts: Facts) -> tuple[str, str] | None:
    """Return the verb parts to insert before and after the setting, such as (" ist", " zu sehen").

    They complete a scene such as "Eine Katze", whose verb `build_scene_text` removed. Return None for other scenes.
    """
    language = facts.language
    verb_match = facts.scene and language.sentence_patterns.empty_verb.search(facts.scene.text)
    if not (verb_match and facts.scene_sentence) or facts.scene_sentence.end != verb_match.start():
        return None
    verb_phrase = verb_match[0].strip(" .")
    verb_phrase = (
        language.phrases.seen if language.sentence_patterns.posture_verb.fullmatch(verb_phrase) else verb_phrase
    )
    verb_phrase = verb_phrase.replace("pictured", "seen")  # "Pictured: …" may follow.
    finite_verb, _, rest = verb_phrase.partition(" ")
    return (f" {finite_verb}", f" {rest}") if language.verb_second else (f" {verb_phrase}", "")


def _accepts_name(sentence: ParsedSentence, slot_end: int, sex: str, language: Language) -> bool:
    """Return True if a name of `sex` can replace the subject that ends at `slot_end`.

    The rest of `sentence` must have no second person, and nothing that contradicts or guesses the person's sex.
    """
    patterns, subject, rest = language.person_patterns, sentence.text[:slot_end], sentence.text[slot_end:]
    scene_sex = patterns.infer_sex(subject)
    if (sex and scene_sex and sex != scene_sex) or patterns.civilian.search(rest) or patterns.uniformed.search(rest):
        return False
    if patterns.pronoun.search(rest) and not (sex and sex == scene_sex):
        return False
    modifier_tokens = sentence.get_tokens(
        slot_end, sentence.verb.start if sentence.verb else min(slot_end + 2, sentence.end)
    )
    is_simple_modifier = (
        not any(token.word_class in VERB_CLASSES or token.text == "," for token in modifier_tokens)
        or not language.verb_second
    )
    return (
        is_simple_modifier
        and not rest.startswith(",")
        and (not modifier_tokens or modifier_tokens[0].word_class in ("preposition", "verb"))
    )


def _get_sex(facts: Facts, person: Person) -> str:
    """Return "f" or "m" as the article shows it for `person`, or an empty string."""
    article_person = facts.find_article_person(person.name.text)
    return article_person.sex if article_person else ""


def _build_event_phrase(facts: Facts) -> SourcedText | None:
    """Return a phrase such as "bei der Verleihung des …" if the photo's headline or keywords name the event."""
    if "ILLUSTRATION" in facts.parts.marks:
        return None
    photo = facts.photo
    complement = get_markers(facts.language.code).event_complement.pattern
    if match := re.fullmatch(rf"(?P<event>[A-ZÄÖÜ][\w-]+)(?:{complement})", photo.headline):
        for ending, preposition in facts.language.event_prepositions.items():
            if match["event"].lower().endswith(ending):
                return preposition + copy_span(photo.guid, Span(match[0], "headline", 0))
    # An archive photo may show an earlier edition of the article's event.
    if facts.story is None or facts.is_archive or facts.story.article.language != facts.language.code:
        return None
    keywords = tuple(re.findall(r"[A-ZÄÖÜ][\w-]{4,}", " ".join([photo.headline, *photo.keywords])))
    for entity in facts.story.analysis.entities:
        if entity.phrase and entity.name.text.split()[-1].startswith(keywords):
            phrase = copy_span(facts.story.article.guid, entity.phrase)
            return phrase if phrase.text[0].islower() else phrase.text[0].lower() + phrase[1:]
    return None


def _build_fallback_statement(facts: Facts) -> list[Statement]:
    """Return the fixture line or the event as a sentence, for a photo with neither scene nor description."""
    fixture = facts.parts.fixture
    sourced_text = copy_span(facts.photo.guid, fixture.line) if fixture else _build_event_phrase(facts)
    return [Statement(sourced_text.capitalise_start() + ".")] if sourced_text else []
