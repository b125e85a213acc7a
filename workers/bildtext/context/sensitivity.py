"""Detects stories next to which a pictured person may appear guilty or ill. It prefers false positives."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from bildtext.language.lexicon import Terms, get_lexicon, get_markers
from bildtext.language.registry import REGISTRY

Harm = Literal["crime", "accident", "illness"]

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_CLAUSE_BOUNDARY = re.compile(r"[.!?;:\n]\s|\s[-–—]\s")


def is_sensitive(text: str, language: str) -> bool:
    """Return True if the wording of a short text, such as a caption, indicates a crime, an accident or an illness."""
    return bool(detect_harms(text, "", language))


def detect_harms(opening: str, remainder: str, language: str) -> set[Harm]:
    """Return the categories of harm that a story is about; none for an unsupported `language`.

    One indicative word suffices in `opening` (the headline and lead); `remainder` needs several.
    """
    if language not in REGISTRY:
        return set()
    markers = get_markers(language)
    phrases_by_harm: dict[Harm, re.Pattern[str]] = {
        "crime": markers.crime_phrase,
        "accident": markers.accident_phrase,
        "illness": markers.illness_phrase,
    }
    opening_words, remaining_words = (
        _WORD.findall(markers.crime_series_title.sub("", opening)),
        _WORD.findall(markers.crime_series_title.sub("", remainder)),
    )
    harms = {harm for word in opening_words if (harm := _classify_harm_word(word, language))}
    harms |= {harm for harm, pattern in phrases_by_harm.items() if pattern.search(opening)}
    later_counts = Counter(harm for word in remaining_words if (harm := _classify_harm_word(word, language)))
    if later_counts.total() >= max(2, len(remaining_words) / 120):
        harms.add(later_counts.most_common(1)[0][0])
    if not harms and len({word.lower()[:5] for word in opening_words if word in get_lexicon(language).harm}) >= 2:
        harms.add("crime")
    return harms


@lru_cache(maxsize=50_000)
def _classify_harm_word(word: str, language: str) -> Harm | None:
    """Return the category of harm that `word` indicates, or None."""
    lexicon = get_lexicon(language)
    if word in get_markers(language).harmless_homographs:
        return None
    terms_by_harm: dict[Harm, Terms] = {
        "crime": lexicon.crime,
        "accident": lexicon.accident,
        "illness": lexicon.illness,
    }
    return next((harm for harm, terms in terms_by_harm.items() if word in terms), None)


def accuses_uniformed(text: str, language: str) -> bool:
    """Return True if `text` accuses police, soldiers or other uniformed staff of wrongdoing."""
    lexicon = get_lexicon(language)
    return _accuses_group(text, lexicon.uniformed, lexicon.uniformed_abuse, language)


def accuses_crowd(text: str, language: str) -> bool:
    """Return True if `text` accuses demonstrators, fans or another crowd of wrongdoing."""
    lexicon = get_lexicon(language)
    return _accuses_group(text, lexicon.crowds, lexicon.crowd_abuse, language)


def _accuses_group(text: str, group_terms: Terms, abuse_terms: Terms, language: str) -> bool:
    """Return True if a clause of `text` contains one of `abuse_terms`, or accuses one of `group_terms`."""
    for clause in _CLAUSE_BOUNDARY.split(text):
        words = [word.lower() for word in _WORD.findall(clause)]
        if any(word in abuse_terms for word in words):
            return True
        if any(word in group_terms and _is_accused(words, index, language) for index, word in enumerate(words)):
            return True
    return False


def _is_accused(words: Sequence[str], index: int, language: str) -> bool:
    """Return True if the group `words[index]` is accused or does wrong, and is not a source, helper or victim."""
    lexicon, markers = get_lexicon(language), get_markers(language)
    before, after = words[max(0, index - 4) : index], words[index + 1 : index + 16]
    nearby = [*words[max(0, index - 10) : index], *after]
    if any(
        word in lexicon.attribution and word not in lexicon.misdeeds and word not in markers.accusing_verbs
        for word in (*before[-3:], *after[:1])
    ):
        return False
    if markers.opponent_prepositions.contains_any(before) or " ".join(before[-2:]) in markers.criticism_links:
        return any(word in lexicon.accusations for word in nearby)
    if markers.agent_prepositions.contains_any(before[-3:]):
        return any(word in lexicon.misdeeds for word in nearby)
    if markers.target_prepositions.contains_any(before[-2:]):
        return False
    is_institution = words[index] in markers.police_forces
    if is_institution:  # The police investigate and arrest routinely, so only the next two words count.
        return any(word in lexicon.misdeeds for word in after[:2]) or (
            markers.allegation_verbs.contains_any(after[:1])
            and any(_is_misdeed_or_accusation(word, language) for word in after)
        )
    has_accusation = any(word in lexicon.accusations and word not in markers.police_duties for word in nearby)
    is_arrested = markers.arrest_participles.contains_any(after[:3])
    is_in_court = any(" ".join(pair) in markers.court_phrases for pair in pairwise(after))
    # "Polizisten werden angegriffen" makes them the victims.
    is_passive = markers.passive_markers.contains_any(after) and not markers.active_markers.contains_any(after)
    return (
        has_accusation
        or is_arrested
        or is_in_court
        or (not is_passive and any(word in lexicon.misdeeds for word in after))
    )


def _is_misdeed_or_accusation(word: str, language: str) -> bool:
    """Return True if the lower-case `word` names a misdeed or means "accused"."""
    return word in get_lexicon(language).misdeeds or word in get_markers(language).allegation_participles
