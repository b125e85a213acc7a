"""Determines who is pictured. Only the photo's own caption and metadata count as evidence."""

import re
from dataclasses import dataclass, replace

from bildtext.captions.facts.description import Description
from bildtext.captions.facts.subjects import DepictionStatus, classify_people
from bildtext.language.interface import Language
from bildtext.language.person_names import (
    are_namesakes,
    find_person,
    find_surname_start,
    is_likely_misspelling,
    is_same_person,
    is_shortened_form,
)
from bildtext.language.short_names import is_common_noun
from bildtext.schema.analysis import Story
from bildtext.schema.items import Photo
from bildtext.schema.reasons import Reason
from bildtext.schema.sourced_text import Edit, SourcedText, copy_span
from bildtext.schema.span import Span

MAX_LISTED_PERSONS = 100
"""Later entries of `Photo.persons` are ignored, and the record goes to review."""
_LEAD_LENGTH = 600
"""The number of leading characters of an article field in which a single mention counts as prominent."""


@dataclass(frozen=True, slots=True)
class Person:
    """A person whom a caption names."""

    name: SourcedText
    """The name as its source spells it."""
    is_listed: bool = False
    """True if the person is in `Photo.persons`."""
    is_described: bool = False
    """True if the description names the person."""
    protected_name: SourcedText | None = None
    """The shortened name, such as "Jonas K.", that is printed instead of `name`."""

    @property
    def display_name(self) -> SourcedText:
        """The name to print: `protected_name` if set, or else `name` with the given name first."""
        surname, comma, _ = self.name.text.partition(", ")
        if self.protected_name is None and comma:
            return self.name[len(surname) + 2 :] + " " + self.name[: len(surname)]
        return self.protected_name or self.name

    def matches_name(self, name: str) -> bool:
        """Return True if `name` refers to this person, in full, by one word or in shortened form."""
        return is_same_person(self.name.text, name) or is_shortened_form(name, self.name.text)


@dataclass(frozen=True, slots=True)
class PersonReferences:
    """The people whom a photo names, grouped by whether they are pictured."""

    pictured: tuple[Person, ...] = ()
    mentioned: tuple[str, ...] = ()
    """Names in the description that are not known to be pictured."""
    companions: tuple[str, ...] = ()
    """The subset of `mentioned` that may be pictured."""
    protected: tuple[Person, ...] = ()
    """People, pictured or not, whom the photo names in full although the description or the article shortens them."""
    review_reasons: tuple[Reason, ...] = ()

    def redact_names(self, sourced_text: SourcedText) -> SourcedText:
        """Replace each protected person's full name or surname in `sourced_text` by the shortened name."""
        for person in self.protected:
            full_name = replace(person, protected_name=None).display_name.text
            given, surname = (
                re.escape(part)
                for part in (full_name[: find_surname_start(full_name)], full_name[find_surname_start(full_name) :])
            )
            pattern = re.compile(rf"(?<!\w)({given})?({surname})(?:\.|(?=s?(?!\w)))")
            sourced_text = sourced_text.apply_edits(
                Edit(match.start(), match.end(), person.display_name)
                for match in pattern.finditer(sourced_text.text)
                if match[1] or not is_common_noun(match.string, *match.span(2))
            )
        return sourced_text

    def find_pictured_person(self, name: str) -> Person | None:
        """Return the first pictured person to whom `name` refers, or None."""
        return next((person for person in self.pictured if person.matches_name(name)), None)


def find_person_references(
    photo: Photo, description: Description, story: Story | None, language: Language
) -> PersonReferences:
    """Combine `photo.persons` with the names in `description` into pictured, mentioned and protected people.

    `story` never adds a pictured person; it only supplies shortened names and namesakes. Conflicts between the sources
    are reported in `review_reasons`.
    """
    listed_people = get_listed_persons(photo)
    mentions = [
        (
            sentence.sourced_text[name.start : name.end],
            status if description.describes_image else DepictionStatus.MENTIONED,
        )
        for sentence in description.sentences
        for name, status in zip(sentence.people, classify_people(sentence, language), strict=True)
    ]
    reasons = [Reason.TOO_LONG] if len(photo.persons) > MAX_LISTED_PERSONS else []
    pictured: list[Person] = []
    for person in listed_people:
        statuses = {status for name, status in mentions if person.matches_name(name.text)}
        is_misspelt = any(is_likely_misspelling(person.name.text, name.text) for name, _ in mentions) and not statuses
        if statuses == {DepictionStatus.ABSENT} or is_misspelt:
            reasons.append(Reason.PERSON_CONFLICT)
        else:
            pictured.append(replace(person, is_described=bool(statuses)))
    for name, status in mentions:
        if status is DepictionStatus.PICTURED and not any(person.matches_name(name.text) for person in pictured):
            pictured.append(Person(name, is_listed=False, is_described=True))
    if any(not person.is_described for person in pictured) and any(not person.is_listed for person in pictured):
        reasons.append(Reason.PERSON_CONFLICT)
    described_names = [name for name, _ in mentions]
    pictured = [_add_protected_name(person, described_names, story) for person in pictured]
    all_people = (
        _add_protected_name(person, described_names, story)
        for person in (*listed_people, *map(Person, described_names))
    )
    protected = tuple(person for person in all_people if person.protected_name)
    others = [
        (name.text, status)
        for name, status in mentions
        if not any(person.matches_name(name.text) for person in pictured)
    ]
    return PersonReferences(
        tuple(pictured),
        mentioned=tuple(name for name, _ in others),
        companions=tuple(name for name, status in others if status is DepictionStatus.MENTIONED),
        protected=protected,
        review_reasons=(*reasons, *[Reason.PROTECTED_NAME] * bool(protected), *_find_namesake_reasons(pictured, story)),
    )


def get_listed_persons(photo: Photo) -> list[Person]:
    """Return `photo.persons` in order, without duplicates, keeping the fullest form of each name."""
    names = [(index, name) for index, name in enumerate(photo.persons[:MAX_LISTED_PERSONS]) if re.search(r"\w", name)]
    unique_names: list[tuple[int, str]] = []
    for index, name in sorted(names, key=lambda entry: -len(entry[1].split())):
        if not any(is_same_person(name, other) for _, other in unique_names):
            unique_names.append((index, name))
    return [
        Person(copy_span(photo.guid, Span(name.strip(), "persons", len(name) - len(name.lstrip())), index), True, False)
        for index, name in sorted(unique_names)
    ]


def _add_protected_name(person: Person, described_names: list[SourcedText], story: Story | None) -> Person:
    """Return `person` with `protected_name` set if the description or the article shortens the name."""
    candidates = list(described_names)
    if story:
        candidates += [
            copy_span(story.article.guid, entity.name) for entity in story.analysis.entities if entity.shortened
        ]
    return replace(
        person,
        protected_name=next((name for name in candidates if is_shortened_form(name.text, person.name.text)), None),
    )


def _find_namesake_reasons(pictured: list[Person], story: Story | None) -> list[Reason]:
    """Return `Reason.NAMESAKE` for each pictured person who is absent from an article about a similar name."""
    reasons: list[Reason] = []
    if story is None:
        return reasons
    names = [person.name.text for person in pictured]
    people = [entity for entity in story.analysis.entities if entity.type == "PER"]
    # A namesake who is mentioned only once, after the lead, is not the article's subject.
    other_names = [
        entity.name.text
        for entity in people
        if (len(entity.mentions) > 1 or entity.name.start < _LEAD_LENGTH)
        and not any(name in entity.name.text or entity.name.text in name for name in names)
    ]
    text = f"{story.article.headline} {story.article.teaser} {story.article.body}"
    for name in names:
        couple_match = re.search(rf"\b{re.escape(name.split()[0])} (?:und|and|&) ", text)
        if not (name in text or couple_match or find_person(story.analysis, name)) and any(
            are_namesakes(name, other) or is_likely_misspelling(name, other) for other in other_names
        ):
            reasons.append(Reason.NAMESAKE)
    return reasons
