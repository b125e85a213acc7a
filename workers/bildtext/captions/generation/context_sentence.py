"""Fits the article's sentences to a caption that already names its people."""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from bildtext.captions.facts.description import fix_typography
from bildtext.captions.facts.extraction import Facts
from bildtext.captions.facts.pictured_people import PersonReferences
from bildtext.captions.facts.proofreading import has_typo
from bildtext.language.masking import mask_enclosed_text
from bildtext.language.person_names import (
    are_namesakes,
    find_person,
    find_surname_start,
    is_full_name,
    is_same_person,
    is_shortened_form,
)
from bildtext.language.role_words import find_role_word
from bildtext.schema.analysis import ArticleEntity, Mention, Story
from bildtext.schema.items import Article
from bildtext.schema.sourced_text import Edit, SourcedText, copy_span
from bildtext.schema.span import Span

_MAX_CANDIDATES = 8
_MIN_WORD_COUNT = 6
_STEM_LENGTH = 6
_WORD = re.compile(r"\b(?!(?:eine|diese|ihre|seine)[mnrs]?\b|nicht|gegen|w[eu]rden|haben|sollen|deutsch)\w{5,}")
_FAMILY_NAME_FIRST = frozenset(
    {"xi", "li", "wang", "zhang", "liu", "chen", "hu", "ai", "lai", "tsai", "kim", "yoon", "moon", "park", "ban", "son"}
)
_SHARED_SURNAME = re.compile(r"(?:^|, |\b[a-zäöü]+ )[A-ZÄÖÜ]\w+ (?:und|and|&) $")
"""Precedes the second of "Ute und Jan Okel"."""
_BEFORE_BARE_TITLE = re.compile(
    r"(?:[,:]|\b(?:hat|ist|will|wird|war|sagte?|kündigte?|erklärte?|laut|von|für|mit|dass|said)) $"
)
_BEFORE_SUBJECT = re.compile(r"(?<= )[a-zäöü]+(?:t|te) (?=d(?:er|ie) $)")
_PARTY = re.compile(r" \(([^\W\d]{2,12})\)")
_NO_SURNAME = re.compile(r"\b(?:[IVX]+\.?|[JS]r\.?|Junior|Júnior|\w\.)$")


def adapt_context_sentences(
    sentences: list[Span], story: Story, facts: Facts, named: list[str], told: str
) -> Iterator[SourcedText]:
    """Yield the sentences that mislead no one beside this picture, with the `named` people cut to their surnames."""
    cast = facts.people
    for span in sentences[:_MAX_CANDIDATES]:
        people = [
            (person, mention)
            for person in story.analysis.entities
            if person.type == "PER"
            for mention in person.mentions
            if mention.field == span.field and span.start <= mention.start < span.end
        ]
        if fuzz.ratio(span.text, told) > 80 or any(
            _is_misleading_mention(person, _get_mention_text(span, m), cast) for person, m in people
        ):
            continue
        # Under a witness's or a lawyer's picture, "Ein Mann soll …" would be read as being about them.
        about_them = any(cast.find_pictured_person(person.name.text) for person, _ in people)
        if (
            story.analysis.sensitive
            and named
            and not about_them
            and facts.language.person_patterns.civilian.search(span.text)
        ):
            continue
        # A columnist's demand would be read as that of the person in the picture.
        if cast.pictured and not about_them and facts.language.sentence_patterns.opinion.search(span.text):
            continue
        if _contains_typo(span, story, facts) or _repeats_caption(span, told):
            continue
        if not about_them and (
            _is_uninformative_teaser(span, story.article) or _is_off_topic(span, story, facts, told)
        ):
            continue
        full = (person.name.text for person, _ in people if is_full_name(person.name.text))
        spellings = dict.fromkeys([*named, *(name for name in full if any(is_same_person(name, n) for n in named))])
        edits = [edit for name in spellings for edit in _shorten_name(span, name, story, told)]
        wording = fix_typography(copy_span(story.article.guid, span).apply_edits(edits))
        # A later sentence that only introduces the person says nothing once the caption has done so.
        if not (edits and span.start and len(wording.text.split()) < _MIN_WORD_COUNT):
            yield wording


def _repeats_caption(span: Span, told: str) -> bool:
    """It opens with a statement that the description has just made."""
    opening = span.text.split()[:4]
    return not {"ist", "sind", "is", "are"}.isdisjoint(opening) and " ".join(opening) in told


def _contains_typo(span: Span, story: Story, facts: Facts) -> bool:
    """The article has other sentences, so one with a slip is passed over rather than sent to review."""
    mentions = (mention for named in story.analysis.entities for mention in named.mentions)
    names = [(m.start - span.start, m.end - span.start) for m in mentions if m.field == span.field]
    return has_typo(span.text, names, facts.language)


def _is_uninformative_teaser(span: Span, article: Article) -> bool:
    """A teaser of several sentences withholds its point in most of them. Those share no word with the headline."""
    if span.field != "teaser" or len(span.text) >= len(article.teaser.strip()) or not article.headline:
        return False
    return not _has_common_word(span.text, article.headline)


def _has_common_word(one: str, other: str) -> bool:
    pairs = ((one.lower(), other.lower()), (other.lower(), one.lower()))
    return any(word[:_STEM_LENGTH] in within for text, within in pairs for word in _WORD.findall(text))


def _is_off_topic(span: Span, story: Story, facts: Facts, told: str) -> bool:
    """A teaser's sentence has nothing to do with the pictured person, or tells of a crime in another town."""
    inside = [
        named
        for named in story.analysis.entities
        if any(one.field == span.field and span.start <= one.start < span.end for one in named.mentions)
    ]
    town = facts.location.city.text if facts.location.city else ""
    places = [named.name.text for named in inside if named.type == "LOC"]
    if story.analysis.sensitive and town and places and not facts.people.pictured:
        whole = f"{story.article.headline} {story.article.teaser} {story.article.body}"
        return not facts.location.is_named_in(whole) and not any(place in told for place in places)
    if not facts.people.pictured or span.field != "teaser" or len(span.text) >= len(story.article.teaser.strip()):
        return False
    return not any(named.name.text in told and named.name.text != town for named in inside) and not _has_common_word(
        span.text, told.replace(town, "")
    )


def _get_mention_text(span: Span, mention: Mention) -> str:
    return span.text[mention.start - span.start : mention.end - span.start]


def _is_misleading_mention(person: ArticleEntity, written: str, cast: PersonReferences) -> bool:
    """A reader would take a bare surname for the pictured relative, or learn a name that the photo protects."""
    for name in (*(pictured.name.text for pictured in cast.pictured), *cast.mentioned):
        if is_shortened_form(name, person.name.text) or (
            are_namesakes(name, person.name.text) and is_same_person(written, name)
        ):
            return True
    return False


def _shorten_name(span: Span, name: str, story: Story, told: str) -> Iterator[Edit]:
    others = [other.name.text for other in story.analysis.entities if other.type == "PER"]
    if (
        " " not in name
        or _NO_SURNAME.search(name)
        or any(are_namesakes(name, other) and name not in other for other in others)
    ):
        return
    role = named.role.text if (named := find_person(story.analysis, name)) and named.role else ""
    for found in re.finditer(rf"(?<![\w-]){re.escape(name)}(?=s?(?![\w-]))", span.text):
        quoted = mask_enclosed_text(span.text)[found.start()] != span.text[found.start()]
        if quoted or _SHARED_SURNAME.search(span.text, 0, found.start()):
            continue
        if name.split()[0].lower() in _FAMILY_NAME_FIRST:
            # Whether "Kim" is a given name or a surname, only the article's own use can tell.
            given, _, rest = name.partition(" ")
            if re.search(rf"\b{re.escape(given)}\b(?! {re.escape(rest)})", story.article.body):
                yield Edit(found.start() + len(given), found.end())
            continue
        cut = found.start() + find_surname_start(name)
        start = _find_title_start(span.text[: found.start()], role, told)
        opens = start == 0 and span.text[cut].islower()
        yield Edit(start, cut + opens, span.text[cut].upper() if opens else "")
        end = found.end()
        if (party := _PARTY.match(span.text, end)) and party[1] in told:
            yield Edit(end, end := party.end())
        if role and role in told and span.text.startswith(f", {role},", end):
            yield Edit(end, end + len(f", {role},"))


def _find_title_start(before: str, role: str, told: str) -> int:
    """Find a title before the name that the caption has already given, and that no article or adjective leans on."""
    last = before.rstrip().rpartition(" ")[2]
    title = role if role and before.endswith(f"{role} ") else last
    if not (title and last[:1].isupper() and re.search(rf"(?<![\w-]){re.escape(title)}(?![\w-])", told, re.IGNORECASE)):
        return len(before)
    rest = before.removesuffix(f"{title} ")
    if rest in ("", "Der ", "Die ", "The ") and (title == role or find_role_word(title, "de")):
        return 0
    if title == role and (verb := _BEFORE_SUBJECT.search(rest)) and verb[0] not in ("mit ", "laut ", "seit ", "statt "):
        return verb.end()
    return len(rest) if title == role and _BEFORE_BARE_TITLE.search(rest) else len(before)
