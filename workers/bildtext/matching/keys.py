"""The index keys through which photos and articles retrieve each other as match candidates."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from bildtext.matching.stemming import Vocabulary

MATCH_WINDOW = timedelta(hours=48)
"""The maximum difference between the times of a photo and a matching article, unless one links the other."""
MAX_ARTICLES_PER_KEY = 16
"""The number of articles retrieved under each timed key: the nearest in time, with ties broken by guid."""
MAX_SIMILARITY_CANDIDATES = 24
"""At most this many articles are scored for similarity, however many the index holds."""

LINK_PREFIX, REFERENCE_PREFIX, TITLE_PREFIX, WORD_PREFIX = "link:", "ref:", "title:", "w:"
MAX_PHOTO_KEYWORDS = 16
MAX_ARTICLE_KEYWORDS = 96

_MIN_KEYWORD_WEIGHT = 0.5
_MAX_TERM_LENGTH = 200

type Terms = Sequence[tuple[str, bool]]
"""The stems of one passage, each with whether its word was capitalised."""


@dataclass(frozen=True, slots=True)
class IndexKey:
    """A prefixed term of the inverted index."""

    term: str
    is_timed: bool
    """True if the key joins only items within `MATCH_WINDOW` of each other."""


def is_within_window(first: datetime | None, second: datetime | None) -> bool:
    """Return True if the times differ by at most `MATCH_WINDOW`, or if both are None."""
    return first is second if first is None or second is None else abs(first - second) <= MATCH_WINDOW


def build_keys(prefix: str, terms: Iterable[str]) -> tuple[IndexKey, ...]:
    """Return one key per term. Link keys are untimed; other keys are timed and truncated, and skip empty terms."""
    if prefix == LINK_PREFIX:
        return tuple(IndexKey(prefix + guid, is_timed=False) for guid in terms)
    return tuple(IndexKey(prefix + term[:_MAX_TERM_LENGTH], is_timed=True) for term in terms if term)


def select_candidates(postings: Mapping[IndexKey, Sequence[str]]) -> list[str]:
    """Return the sorted guids of the articles to load, given the guids retrieved under each of a photo's keys.

    All articles under a link, reference or title key are kept. Articles under word keys are ranked by the number and
    selectivity of those keys, and the best `MAX_SIMILARITY_CANDIDATES` are kept.
    """
    explicit_guids: set[str] = set()
    votes: Counter[str] = Counter()
    for key, guids in postings.items():
        if key.term.startswith(WORD_PREFIX):
            votes.update(dict.fromkeys(guids, 2 * MAX_ARTICLES_PER_KEY - min(len(guids), MAX_ARTICLES_PER_KEY)))
        else:
            explicit_guids.update(guids)
    ranked_guids = sorted(votes, key=lambda guid: (-votes[guid], guid))
    return sorted(explicit_guids.union(ranked_guids[:MAX_SIMILARITY_CANDIDATES]))


def select_keywords(
    lead: Sequence[Terms], body: Sequence[Terms], vocabulary: Vocabulary, max_count: int
) -> tuple[str, ...]:
    """Return an item's `max_count` most distinctive terms, best first, for use as its word keys.

    Candidates are rare stems, parts of compounds in `lead`, and bigrams of capitalised stems, which are mostly names.
    """
    scores: dict[str, float] = {}

    def add_occurrence(term: str, weight: float, boost: float) -> None:
        if weight >= _MIN_KEYWORD_WEIGHT and len(term) > 1 and not term.isdigit():
            scores[term] = scores[term] + 0.5 if term in scores else weight * boost

    for passages, boost in ((lead, 2.0), (body, 1.0)):
        for terms in passages:
            for term, is_capitalised in terms:
                add_occurrence(term, vocabulary.get_weight(term), boost * (1.0 if is_capitalised else 0.7))
                if passages is lead:
                    for part in vocabulary.split_compound(term):
                        add_occurrence(part, vocabulary.get_weight(part), 0.9)
            for (first, is_first_capitalised), (second, is_second_capitalised) in pairwise(terms):
                weights = vocabulary.get_weight(first), vocabulary.get_weight(second)
                # A bigram with one very rare word is already retrieved by that word.
                if is_first_capitalised and is_second_capitalised and max(weights) < 2.5:
                    add_occurrence(f"{first} {second}", sum(weights), boost * 0.8)
    return tuple(sorted(scores, key=lambda term: (-scores[term], term))[:max_count])
