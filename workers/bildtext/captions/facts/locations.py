"""Determines where a photo was taken, from the photo alone."""

import re
from dataclasses import dataclass

from bildtext.language.interface import Language
from bildtext.language.lexicon import get_markers
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.schema.items import Photo, Place
from bildtext.schema.sourced_text import SourcedText, copy_span, join_texts
from bildtext.schema.span import Span
from bildtext.wire.agency_caption.parts import CaptionParts

_PLACE_FIELDS = ("city", "area", "country")
_DISTRICT_SUFFIX = re.compile(r"\s?/\s?O[Tt]\b.*")
_INVALID_NAME = re.compile(r"[\W_]*|NA|(?!USA|VAE|UAE|DDR|UK|US)[A-Z]{2,3}|.{100,}", re.DOTALL)
_HOME_COUNTRY_NAMES = ("Deutschland", "Germany")


@dataclass(frozen=True, slots=True)
class PhotoLocation:
    """The city, area (state or region) and country in which a photo was taken."""

    city: SourcedText | None = None
    area: SourcedText | None = None
    country: SourcedText | None = None

    @property
    def name(self) -> SourcedText | None:
        """The most specific name that is known."""
        return self.city or self.area or self.country

    @property
    def header(self) -> SourcedText:
        """The location as in a dpa caption header: the German state or the foreign country, then the city."""
        is_abroad = self.country and self.country.text not in _HOME_COUNTRY_NAMES
        region = self.country if is_abroad else self.area or (None if self.city else self.country)
        is_city_state = region and self.city and region.text == self.city.text
        return join_texts([name for name in (None if is_city_state else region, self.city) if name], ", ")

    def build_phrase(self, language: Language) -> SourcedText | None:
        """Return a phrase such as "in Kiel" or "auf Sylt"; None if the location or its preposition is unknown."""
        place_field = "city" if self.city else "area" if self.area else "country"
        return language.build_location_phrase(self.name, place_field) if self.name else None

    def is_named_in(self, text: str) -> bool:
        """Return True if `text` contains the location's name or its adjective, such as "Kieler" or "Münchner"."""
        name = re.split(r"/| \(| (?i:am|an der|im|in der) ", self.name.text)[0] if self.name else ""
        stem = re.escape(re.sub(r"(?<=...)en?$", "", name))
        return bool(name) and bool(re.search(rf"(?<!\w)(?:{re.escape(name)}s?|{stem}(?:e?n|an)?er)(?!\w)", text))


def find_photo_location(photo: Photo, parts: CaptionParts) -> PhotoLocation:
    """Return the location from the caption header, or else from `photo.place`.

    The header takes precedence because the photographer wrote it, unless only the metadata has a city or both have the
    same one.
    """
    header = parts.place
    prefers_metadata = photo.place.city and (not header.city or header.city == photo.place.city)
    if header == Place() or prefers_metadata:
        return PhotoLocation(
            *(
                _copy_location_name(photo.guid, Span(getattr(photo.place, place_field), "place", 0), place_field)
                for place_field in _PLACE_FIELDS
            )
        )
    spans = (parts.city_span, parts.area_span, parts.country_span)
    return PhotoLocation(*(_copy_location_name(photo.guid, span, None) if span else None for span in spans))


def needs_location(sentence: ParsedSentence, location: PhotoLocation, language: Language) -> bool:
    """Return True if `location` is known and `sentence` does not already say where the photo was taken."""
    markers = get_markers(language.code)
    if location.name is None or location.is_named_in(sentence.text) or markers.at_sea.search(sentence.masked_text):
        return False
    regions = [name.text for name in (location.area, location.country) if name]
    location_names = [name for name in sentence.names if name.type == "LOC" and not sentence.is_enclosed(name.start)]
    if location.city is None:
        return not location_names
    return not any(
        language.sentence_patterns.locative_preposition.search(sentence.masked_text[: name.start][-30:])
        and all(token.word_class == "name" for token in sentence.get_tokens(name.start, name.end))
        and sentence.is_in_main_clause(name.start)
        and name.text not in regions
        and not name.text.endswith(markers.mountain_range_suffixes)
        and not (sentence.verb and ", " in sentence.masked_text[: name.start] and name.start < sentence.verb.start)
        for name in location_names
    )


def _copy_location_name(guid: str, span: Span, place_field: str | None) -> SourcedText | None:
    """Copy the name in `span` without its district suffix; return None for a placeholder or a code."""
    if _INVALID_NAME.fullmatch(span.text):
        return None
    return copy_span(guid, span, place_field)[: len(_DISTRICT_SUFFIX.sub("", span.text))]
