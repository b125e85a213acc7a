"""Verifies a published record against its source items. It reads only JSON and shares no code with the composer."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

type Json = Mapping[str, Any]

_TEMPLATE_WORDS = """Pictured Also Photo File Illustration Location The January February March April May June July
    August September October November December Im Bild Foto Das Der Die Archivbild Symbolbild Aufnahme Aufnahmeort
    Spiel"""
"""The capitalised words that the composer may add without a source."""
_WORD = re.compile(r"[^\W\d_]+")
_WORD_SEQUENCE = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")
_ONLY_MENTIONED = re.compile(
    r"\b(?:(?:masks?|posters?|portraits?|statues?|supporters?|daughter|son|wife|husband|mother|father|widow) of"
    r"|(?:Masken?|Plakate?|Anhänger|Tochter|Sohn) von) (?:[A-Z][\w.]* ){0,2}$"
)


def find_unsourced_text(record: Json, photo: Json, article: Json) -> Iterator[str]:
    """Yield an error message for each part of `record` that `photo` and `article` do not support.

    The errors are an entity or excerpt that differs from its source, a capitalised word that is in neither item, and
    two name parts that no item has together.
    """
    items = {photo["guid"]: photo, article["guid"]: article}
    for entity in record["entities"]:
        if _get_source_text(entity["source"], items) != entity["text"]:
            yield f"entity differs from its source: {entity['text']}"
    for excerpt in record["excerpts"]:
        if _get_source_text(excerpt["source"], items) != record["caption"][excerpt["start"] : excerpt["end"]]:
            yield f"excerpt differs from its source: {_get_source_text(excerpt['source'], items)}"
    sources = " ".join(
        " ".join([*_iter_strings(photo), *_iter_strings(article), record["scene"] or ""]).lower().split()
    )
    known_words = {*_WORD.findall(sources), *_TEMPLATE_WORDS.lower().split()}
    # An added title, place or team may stand beside any word; the parts of a personal name may not.
    final_words = {
        entity["text"].split()[-1] for entity in record["entities"] if entity["type"] in ("TITLE", "LOC", "ORG")
    }
    final_words = {_WORD.findall(final_word)[-1] for final_word in final_words if _WORD.search(final_word)} | set(
        _TEMPLATE_WORDS.split()
    )
    initial_words = {entity["text"].split()[0] for entity in record["entities"] if entity["type"] in ("LOC", "ORG")}
    texts = [record[name] for name in ("caption", "wire_caption", "draft", "alt_text")]
    for text in filter(None, texts + [suggestion["caption"] for suggestion in record["suggestions"]]):
        yield from (
            f"word not in any item: {word}"
            for word in _WORD.findall(text)
            if word[0].isupper() and word.lower() not in known_words
        )
        for first, second in (pair for sequence in _WORD_SEQUENCE.findall(text) for pair in pairwise(sequence.split())):
            if not (first[0].isupper() and second[0].isupper()) or first in final_words or second in initial_words:
                continue
            # A given name may have been left out between the two.
            if not re.search(rf"\b{first.lower()}(?: \S+){{0,3}} {second.lower()}", sources):
                yield f"name parts not adjacent in any item: {first} {second}"


def find_wrongly_pictured(record: Json, photo: Json) -> Iterator[str]:
    """Yield each pictured name that is not in the photo's `persons` and that its caption does not picture."""
    for name in (entity["text"] for entity in record["entities"] if entity["pictured"]):
        if name in photo["persons"]:
            continue
        captions = (photo["caption"], photo["long_caption"])
        occurrences = [(text, match.start()) for text in captions for match in re.finditer(re.escape(name), text)]
        if all(
            _ONLY_MENTIONED.search(text[:offset]) or text.startswith(("'s", "’s"), offset + len(name))
            for text, offset in occurrences
        ):
            yield name


def _get_source_text(source: Json, items: Mapping[str, Json]) -> str:
    """Return the substring of `items` that `source` cites."""
    value = items[source["guid"]][source["field"]]
    return str(value if source["part"] is None else value[source["part"]])[source["start"] : source["end"]]


def _iter_strings(value: object) -> Iterator[str]:
    """Yield every string in a nested JSON value."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for element in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(element)
