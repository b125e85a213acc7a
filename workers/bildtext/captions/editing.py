"""Applies an editor's caption and alt text to a record, and updates the fields that derive from them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rapidfuzz.distance import Indel

from bildtext.captions.caption_builder import build_wire_caption
from bildtext.captions.compose import build_fallback_wire_caption
from bildtext.captions.facts.extraction import extract_facts
from bildtext.captions.generation.provenance import iter_article_entities
from bildtext.language.registry import REGISTRY, get_language
from bildtext.schema.analysis import Story
from bildtext.schema.items import Photo
from bildtext.schema.record import Entity, Excerpt, Record
from bildtext.schema.sourced_text import SourcedText
from bildtext.wire.agency_caption.parser import parse_caption

_TOKEN = re.compile(r"\w+|\W")
_MIN_COPIED_WORD_COUNT = 4


def apply_edited_texts(
    record: Record, photo: Photo, story: Story | None, *, caption: str, alt_text: str | None
) -> Record:
    """Return `record` with exactly this `caption` and `alt_text`, and with its derived fields updated.

    The derived fields are the wire caption, excerpts, entities and `machine_written`. `photo` and `story` must be those
    from which `record` was composed.
    """
    edited = replace(record, alt_text=alt_text or None)
    if (caption or None) != record.caption:
        edited = replace(
            edited,
            caption=caption or None,
            wire_caption=_rebuild_wire_caption(caption, record, photo, story) or None,
            excerpts=tuple(_remap_excerpts(record, caption)),
        )
    if edited == record:
        return record
    edited = _remove_deleted_people(record, edited)
    is_generated = {name: name in record.machine_written for name in ("scene", "caption", "wire_caption")}
    is_generated["draft"] = bool(edited.draft) and "draft" in record.machine_written
    is_generated["caption"] = is_generated["wire_caption"] = _contains_model_words("caption", record, edited)
    is_generated["alt_text"] = _contains_model_words("alt_text", record, edited)
    return replace(
        edited,
        entities=_update_entities(record, edited, story),
        machine_written=tuple(filter(is_generated.get, is_generated)),
    )


def _remove_deleted_people(record: Record, edited: Record) -> Record:
    """Mark the people whom the editor deleted from the caption as not pictured, whatever the photo says.

    A draft that names them is dropped, and an unedited alt text that names them is replaced by the scene.
    """
    surname_patterns = {
        entity: re.compile(rf"(?<!\w){re.escape(entity.text.split()[-1])}")
        for entity in record.entities
        if entity.pictured
    }
    deleted_people = {
        entity: pattern
        for entity, pattern in surname_patterns.items()
        if pattern.search(record.caption or "") and not pattern.search(edited.caption or "")
    }

    def mentions_deleted_person(text: str | None) -> bool:
        return any(pattern.search(text or "") for pattern in deleted_people.values())

    is_alt_text_unchanged = edited.alt_text == record.alt_text
    return replace(
        edited,
        draft=None if mentions_deleted_person(edited.draft) else edited.draft,
        alt_text=record.scene
        if is_alt_text_unchanged and mentions_deleted_person(edited.alt_text)
        else edited.alt_text,
        entities=tuple(
            replace(entity, pictured=False) if entity in deleted_people else entity for entity in record.entities
        ),
    )


def _rebuild_wire_caption(caption: str, record: Record, photo: Photo, story: Story | None) -> str:
    """Return the wire caption for the editor's `caption`."""
    if record.language not in REGISTRY:
        return build_fallback_wire_caption(caption, record.credit)
    facts = extract_facts(photo, parse_caption(photo), None, story, get_language(record.language))
    return build_wire_caption(SourcedText() + caption, facts, record.credit).text


def _remap_excerpts(record: Record, caption: str) -> Iterator[Excerpt]:
    """Yield the parts of `record.excerpts` that remain in the edited `caption`, in whole words, with new offsets."""
    old_tokens, new_tokens = (list(_TOKEN.finditer(text)) for text in (record.caption or "", caption))
    for block in Indel.opcodes([token[0] for token in old_tokens], [token[0] for token in new_tokens]):
        if block.tag != "equal":
            continue
        shift = new_tokens[block.dest_start].start() - old_tokens[block.src_start].start()
        for excerpt in record.excerpts:
            start, end = (
                max(excerpt.start, old_tokens[block.src_start].start()),
                min(excerpt.end, old_tokens[block.src_end - 1].end()),
            )
            if start < end and re.search(r"\w", caption[start + shift : end + shift]):
                source_shift = excerpt.source.start - excerpt.start
                yield Excerpt(
                    start + shift,
                    end + shift,
                    replace(excerpt.source, start=source_shift + start, end=source_shift + end),
                )


def _update_entities(record: Record, edited: Record, story: Story | None) -> tuple[Entity, ...]:
    """Return the entities of `edited`, without those that the editor removed and with article entities added."""
    old_text, new_text = _join_texts(record), _join_texts(edited)
    entities = {
        entity.text: entity for entity in edited.entities if entity.text in new_text or entity.text not in old_text
    }
    for entity in iter_article_entities(story):
        is_listed = any(entity.text in text for text in entities)
        if (
            not is_listed
            and re.search(rf"(?<!\w){re.escape(entity.text)}(?!\w)", new_text)
            and entity.text not in old_text
        ):
            entities[entity.text] = entity
    return tuple(entities.values())


def _join_texts(record: Record) -> str:
    """Join the wire caption, draft, alt text and suggested captions of `record` with newlines."""
    suggested_captions = (suggestion.caption for suggestion in record.suggestions)
    return "\n".join(filter(None, (record.wire_caption, record.draft, record.alt_text, *suggested_captions)))


def _contains_model_words(field: str, record: Record, edited: Record) -> bool:
    """Return True if `field` of `edited` retains words of the scene, or the editor copied a scene phrase into it."""
    was_generated = field in record.machine_written
    if getattr(edited, field) == getattr(record, field):
        return was_generated
    scene_words, new_words = (
        re.findall(r"\w+", (text or "").lower()) for text in (record.scene, getattr(edited, field))
    )
    if was_generated:
        return any(len(word) > 4 and not word.startswith("eine") and word in new_words for word in scene_words)
    old_text = " ".join(re.findall(r"\w+", (getattr(record, field) or "").lower()))
    phrases = (
        " ".join(scene_words[index : index + _MIN_COPIED_WORD_COUNT])
        for index in range(len(scene_words) - _MIN_COPIED_WORD_COUNT + 1)
    )
    return any(phrase in " ".join(new_words) and phrase not in old_text for phrase in phrases)
