"""Generates the alt text: what is visible, for a reader who cannot see the image."""

import re

from bildtext.captions.facts.extraction import Facts
from bildtext.captions.facts.privacy_risk import shows_unnamed_person
from bildtext.captions.generation.description_caption import find_pictured_names
from bildtext.captions.generation.length_limit import RemovalPriority, Statement, render_statements
from bildtext.captions.generation.optional_clauses import find_deletions
from bildtext.captions.generation.scene_caption import build_name_list, fill_person_slot
from bildtext.models.interface import MIN_CONFIDENCE, Scene
from bildtext.schema.analysis import Analysis
from bildtext.schema.sourced_text import Edit, SourcedText

TARGET_LENGTH = 125
"""Optional parts are removed from an alt text with more characters."""
MAX_LENGTH = 250
_MIN_SCENE_TOKEN_COUNT = 6


def build_alt_text(facts: Facts) -> SourcedText:
    """Build an alt text of at most `MAX_LENGTH` characters; it is empty if nothing describes the image.

    The scene is preferred, because it adds to the caption. The agency description comes first if the scene is short,
    has low confidence or contradicts it.
    """
    candidates = [_build_scene_alt_text(facts), _build_description_alt_text(facts)]
    scene = facts.scene
    is_scene_short = facts.scene_sentence is not None and len(facts.scene_sentence.tokens) < _MIN_SCENE_TOKEN_COUNT
    if scene and (is_scene_short or scene.confidence < MIN_CONFIDENCE or _contradicts_agency(facts, scene)):
        candidates.reverse()
    texts = [render_statements(statements, TARGET_LENGTH) for statements in candidates if statements]
    texts += [render_statements(build_name_list(facts.people.pictured, facts), 0)]
    if facts.scene_sentence:
        texts.append(facts.scene_sentence.sourced_text)
    texts = [facts.people.redact_names(text) for text in texts]
    return next((text for text in texts if 0 < len(text) <= MAX_LENGTH), None) or _truncate_text(texts[0])


def _contradicts_agency(facts: Facts, scene: Scene) -> bool:
    """Return True if the model's person count disagrees with the people whom the agency names or describes."""
    if pictured_count := len(facts.people.pictured):
        return scene.people not in (None, min(pictured_count, 2))
    accusing_analysis = Analysis(accuses_uniformed=True, accuses_crowd=True)
    return bool(scene.people) != shows_unnamed_person(facts.description.sentences, accusing_analysis, facts.language)


def _build_scene_alt_text(facts: Facts) -> list[Statement]:
    """Return the scene with the pictured people's names, in its person slot or in a list after it."""
    if facts.scene_sentence is None:
        return []
    people = facts.people.pictured
    if len(people) == 1 and (slot_edits := fill_person_slot(facts, people[0], keep_appearance=True)):
        return [Statement(facts.scene_sentence.sourced_text.apply_edits(slot_edits))]
    return [Statement(facts.scene_sentence.sourced_text), *_build_name_statements(facts, include_described=True)]


def _build_description_alt_text(facts: Facts) -> list[Statement]:
    """Return the description without brackets, followed by the pictured people whom it omits."""
    if not facts.description.describes_image:
        return []
    statements = []
    for index, sentence in enumerate(facts.description.sentences):
        pictured = find_pictured_names(sentence, facts)
        # Brackets hold parties and abbreviated positions, which a screen reader spells out.
        edits = [Edit(*match.span()) for match in re.finditer(r" \(_*\)(?!\w)", sentence.masked_text)]
        priority = RemovalPriority.DETAIL if index and not pictured else RemovalPriority.NEVER
        deletions = find_deletions(sentence, pictured, facts.language)
        statements.append(
            Statement(sentence.sourced_text, priority, [(RemovalPriority.NEVER, edit) for edit in edits], deletions)
        )
    return statements + _build_name_statements(facts, include_described=False)


def _build_name_statements(facts: Facts, *, include_described: bool) -> list[Statement]:
    """Return the list of pictured names without roles. Described people are listed only with `include_described`."""
    people = [person for person in facts.people.pictured if include_described or not person.is_described]
    name_list = build_name_list(people, facts, is_additional=len(people) < len(facts.people.pictured))
    return [Statement(statement.sourced_text) for statement in name_list]


def _truncate_text(sourced_text: SourcedText) -> SourcedText:
    """Truncate text longer than `MAX_LENGTH` at a space, and append an ellipsis."""
    if len(sourced_text) <= MAX_LENGTH:
        return sourced_text
    return sourced_text[: max(sourced_text.text.rfind(" ", 0, MAX_LENGTH - 1), 0)] + " …"
