"""Keeps a surname out of every output of a photo once a text shortens it, as "Jonas K." does "Jonas Kerbel"."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from html import unescape
from itertools import islice
from typing import Self
from urllib.parse import unquote

from bildtext.language.person_names import is_shortened_form
from bildtext.language.short_names import (
    LETTER,
    ShortName,
    build_spelling_pattern,
    find_short_names,
    find_surnames,
    is_common_noun,
    is_common_word,
    is_new_compound,
    parse_short_name,
)
from bildtext.schema.analysis import Story
from bildtext.schema.items import Photo
from bildtext.schema.reasons import Reason
from bildtext.schema.record import Record
from bildtext.schema.sourced_text import Edit, Segment, SourcedText

_WORD = re.compile(rf"{LETTER}{{3,}}")
_INFLECTION = re.compile(r"s?|sche[mnrs]?", re.IGNORECASE)
_MAX_SHORT_NAMES = 100


@dataclass(frozen=True)
class NameRedactor:
    """Finds and shortens the surnames behind shortened names. The default instance changes nothing."""

    short_names: tuple[str, ...] = ()
    """Such as "Jonas K."."""
    surnames: tuple[str, ...] = ()
    """The surnames that the photo gives for `short_names`. One may be missing although a keyword or tag has it."""
    credit: str = ""
    """The photo's credit and creator. A photographer in it keeps a surname that a protected person shares."""
    public_words: frozenset[str] = frozenset()
    """The lower-case words of the photo's caption and location, which are not taken for an unknown surname."""

    def learn_surnames(self, texts: Iterable[str]) -> Self:
        """Return a copy that also has each surname that stands next to its given name in one of `texts`."""
        if not self.short_names:
            return self
        text = "\n".join(unicodedata.normalize("NFC", unquote(text)) for text in texts)
        surnames = [*find_surnames(short_name, text) for short_name in self.short_names]
        return replace(self, surnames=tuple(dict.fromkeys([*self.surnames, *surnames])))

    def may_identify(self, label: str) -> bool:
        """Return True if the keyword, title, URL or file name `label` may have a protected surname, in any spelling.

        Where a short name's surname is unknown, a word with its initial counts too, unless `label` is a URL.
        """
        if not self.short_names:
            return False
        label = unicodedata.normalize("NFC", unquote(label))
        if self.learn_surnames([label, re.sub(r"[\W_]+", " ", label).title()]).is_named_in(label):
            return True
        initials = tuple(
            name.initial.lower()
            for name in self._parsed_names
            if not any(re.match(build_spelling_pattern(name.initial), surname.lower()) for surname in self.surnames)
        )
        is_phrase = label.replace(" ", "").isalpha()
        words = {word.lower() for word in _WORD.findall(label) if word[0].isupper() or (is_phrase and label.islower())}
        return "/" not in label and any(
            word.startswith(initials) for word in words - self.public_words - self._given_names
        )

    def is_named_in(self, text: str) -> bool:
        """Return True if `text` has a known surname, in any case and even inside a word."""
        return any(re.search(build_spelling_pattern(surname), text, re.IGNORECASE) for surname in self.surnames)

    def redact_text(self, text: str) -> str:
        """Return `text` with each known surname replaced by its initial."""
        return self.redact_sourced_text(SourcedText((Segment(text),))).text if self.surnames else text

    def redact_sourced_text(self, text: SourcedText) -> SourcedText:
        """Return `text` with each known surname replaced by its initial, keeping the sources of the rest."""
        if not self.surnames:
            return text
        return text.apply_edits(
            _build_edit(match) for match in self._pattern.finditer(text.text) if self._is_protected(match)
        )

    @cached_property
    def _parsed_names(self) -> list[ShortName]:
        return list(filter(None, map(parse_short_name, self.short_names)))

    @cached_property
    def _given_names(self) -> set[str]:
        return {name.given.lower() for name in self._parsed_names}

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Matches a word that starts with a surname. `suffix` is the rest of that word."""
        stems = [surname for surname in self.surnames if not (surname.endswith("s") and surname[:-1] in self.surnames)]
        surnames = "|".join(map(build_spelling_pattern, sorted(stems, key=len, reverse=True)))
        given_names = "|".join(map(re.escape, sorted(self._given_names)))
        return re.compile(
            rf"(?<!{LETTER})(?P<joined>{given_names})?(?P<surname>{surnames})(?P<suffix>{LETTER}*)", re.IGNORECASE
        )

    def _is_protected(self, match: re.Match[str]) -> bool:
        """Return False for another word ("klein", "Kleinwagen", "der Richter") and for a namesake in `credit`."""
        surname, suffix = match["surname"], match["suffix"]
        before, after = match.string[max(0, match.start() - 50) : match.start()], match.string[match.end() :][:50]
        previous = match["joined"] or "".join(re.findall(rf"({LETTER}+)[\s_-]\Z", before))
        is_inflected = bool(_INFLECTION.fullmatch(suffix))
        if previous.lower() in self._given_names and is_inflected:
            return True
        if not is_inflected:
            return is_new_compound(surname, suffix)
        if surname.islower():
            return bool(re.search(r"[_#@]", before[-1:] + after[:1])) or not is_common_word(surname)
        is_photographer = previous.istitle() and previous not in ("Familie", "Family")
        if is_photographer and f"{previous} {surname}" in self.credit:
            return False
        return not is_common_noun(match.string, match.start("surname"), match.end("surname"))


def list_short_names(story: Story | None) -> list[str]:
    """Return the names that `story` shortens."""
    return list(filter(parse_short_name, _list_people(story)))


def build_redactor(
    photo: Photo, story: Story | None, article_short_names: Iterable[str], record: Record
) -> NameRedactor:
    """Return the redactor for the generated `record` of `photo` and `story`.

    A name is protected if the photo or `story` shortens it. `article_short_names` are those of all the photo's public
    articles; one of another article does not apply where `story` gives that name in full.
    """
    texts = [photo.caption, photo.long_caption, photo.headline, *photo.persons, *photo.keywords]
    own_names = [*photo.persons, *(entity.text for entity in record.entities if entity.type == "PER")]
    persons = photo.persons[:_MAX_SHORT_NAMES]
    own_names += islice(find_short_names("\n".join(texts), persons, photo.caption), _MAX_SHORT_NAMES)
    story_people = _list_people(story)
    other_names = [
        name
        for name in islice(article_short_names, _MAX_SHORT_NAMES)
        if not any(is_shortened_form(name, person) for person in story_people)
    ]
    names = [*own_names, *story_people, *other_names]
    short_names = tuple(dict.fromkeys(filter(parse_short_name, names)))[:_MAX_SHORT_NAMES]
    if not short_names:
        return NameRedactor()
    place = photo.place
    public_text = f"{photo.caption} {place.city} {place.area} {place.country}"
    redactor = NameRedactor(
        short_names,
        credit=f"{photo.creator}\n{record.credit or ''}",
        public_words=frozenset(_WORD.findall(public_text.lower())),
    )
    texts += [photo.credit, photo.creator, photo.copyright, *photo.restrictions, unescape(photo.newsml)]
    for name in short_names:
        # A person may be listed by the surname alone. An article that shortens the name too means another person.
        given = name.split()[0]
        texts += [f"{given} {word}" for word in persons if word.isalpha() and word != given]
        texts += [person for person in story_people if name not in story_people and is_shortened_form(name, person)]
    return redactor.learn_surnames(texts)


def redact_record(record: Record, redactor: NameRedactor) -> Record:
    """Return the generated `record` without the surnames of `redactor`. A record that changes goes to review."""
    if not redactor.surnames:
        return record

    def redact_optional_text(text: str | None) -> str | None:
        return text and redactor.redact_text(text)

    caption = redactor.redact_sourced_text(_restore_sources(record))
    redacted = replace(
        record,
        caption=caption.text or None,
        excerpts=record.excerpts if caption.text == record.caption else caption.get_excerpts(),
        wire_caption=redact_optional_text(record.wire_caption),
        draft=redact_optional_text(record.draft),
        alt_text=redact_optional_text(record.alt_text),
        credit=redact_optional_text(record.credit),
        restrictions=tuple(map(redactor.redact_text, record.restrictions)),
        entities=tuple(entity for entity in record.entities if redact_optional_text(entity.text) == entity.text),
        suggestions=tuple(
            replace(suggestion, caption=redactor.redact_text(suggestion.caption))
            for suggestion in record.suggestions
            if redact_optional_text(suggestion.person) == suggestion.person
        ),
    )
    if redacted == record:
        return record
    reasons = tuple(reason.value for reason in Reason if reason in (*record.reasons, Reason.PROTECTED_NAME))
    return replace(redacted, status="review", reasons=reasons)


def _restore_sources(record: Record) -> SourcedText:
    """Return `record.caption` with the sources that `record.excerpts` state."""
    caption = record.caption or ""
    return SourcedText((Segment(caption),)).apply_edits(
        Edit(excerpt.start, excerpt.end, SourcedText((Segment(caption[excerpt.start : excerpt.end], excerpt.source),)))
        for excerpt in record.excerpts
    )


def _list_people(story: Story | None) -> list[str]:
    return [entity.name.text for entity in story.analysis.entities if entity.type == "PER"] if story else []


def _build_edit(match: re.Match[str]) -> Edit:
    """Return the edit that shortens the surname in `match`: "Kerbels" to "K.s", "Kerbelprozess" to "K.-Prozess"."""
    suffix = match["suffix"]
    end = match.end() + (not suffix and match.string.startswith(".", match.end()))
    if not _INFLECTION.fullmatch(suffix):
        suffix = f"-{suffix[0].upper()}{suffix[1:]}"
    return Edit(match.start("surname"), end, f"{match['surname'][0].upper()}.{suffix}")
