"""Finds the token ranges of a German sentence that could be names, and extracts their categorical features."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from bildtext.language.de.gazetteer import get_known_entity_type
from bildtext.language.gazetteer import get_given_name_sex
from bildtext.language.lexicon import get_lexicon
from bildtext.language.role_words import find_role_word
from bildtext.language.tokens import NerPrediction, TaggedSentence

MAX_NAME_TOKENS = 7

_NAME_CONNECTOR = re.compile(r"von|van|de[rns]?|für|und|a[mnl]|of|the|zu|d[aio]|del|dos|el|bin|l[ae]|im|[&/.-]")
_LOCATION_SUFFIX = re.compile(
    r"(?:straße|platz|berg|burg|dorf|tal|see|stadt|land|bach|hausen|heim|ingen|stadion|park|weg|allee|kirche|insel"
    r"|wald|gebirge|ufer|kreis|brücke)(?:e?s)?$"
)


class NameCandidate(NamedTuple):
    """The range `tokens[start:stop]` of a sentence, with its features encoded as b"name=value"."""

    start: int
    stop: int
    features: list[bytes]


def find_name_candidates(sentence: TaggedSentence, prediction: NerPrediction) -> list[NameCandidate]:
    """Return every token range of `sentence` that could be a name. All have the same number of features."""
    token_features = [_extract_token_features(token.text) for token in sentence.tokens]
    return [
        NameCandidate(start, stop, _extract_features(sentence, prediction, token_features, start, stop))
        for start, stop in _iter_candidate_ranges(sentence, prediction, token_features)
    ]


class _TokenFeatures(NamedTuple):
    """The features of a token that do not depend on its context."""

    shape: str
    is_capitalized: bool
    category: str
    gazetteer_type: str


@lru_cache(maxsize=50_000)
def _extract_token_features(text: str) -> _TokenFeatures:
    """Return the spelling shape, lexicon category and gazetteer type of the token `text`."""
    if text == text.lower():
        digit_shape = "d." if text[-1] == "." else "d" if text.isdigit() else "dx"
        return _TokenFeatures(
            digit_shape if text[0].isdigit() else "x" if text[0].isalpha() else text[0], False, "", ""
        )
    lexicon = get_lexicon("de")
    shapes = {"I.": text[1:] == ".", "XX": text.isupper(), "Xx-": "-" in text, "Xx": text[1:].islower(), "XxX": True}
    categories = {
        "role": find_role_word(text, "de"),
        "honorific": text in lexicon.honorifics,
        "club": text in lexicon.clubs,
        "organisation": text in lexicon.organisations or text[:-1] in lexicon.organisations,
        "calendar": text in lexicon.calendar,
        "event": text in lexicon.events or text in lexicon.named_events,
        "kin": text in lexicon.kinship_terms,
        "place": _LOCATION_SUFFIX.search(text.lower()),
        "": True,
    }
    return _TokenFeatures(
        next(filter(shapes.get, shapes)),
        True,
        next(filter(categories.get, categories)),
        get_known_entity_type(text) or ("given" if get_given_name_sex(text) else ""),
    )


def _iter_candidate_ranges(
    sentence: TaggedSentence, prediction: NerPrediction, token_features: Sequence[_TokenFeatures]
) -> Iterator[tuple[int, int]]:
    """Yield (start, stop) for each run of capitalized words and connectors in which some token suggests a name."""
    hints = [
        bool(prediction.labels[index] or features.gazetteer_type)
        or token.word_class == "name"
        or features.shape in {"XX", "XxX"}
        or features.category in {"organisation", "club", "place"}
        or (features.is_capitalized and token.word_class != "adjective" and not prediction.vectors[index].any())
        or (index > 0 and token_features[index - 1].category in {"role", "honorific"})
        for index, (token, features) in enumerate(zip(sentence.tokens, token_features, strict=True))
    ]
    for start, first_features in enumerate(token_features):
        if not (first_features.is_capitalized or first_features.shape in {"d.", "dx"}):
            continue
        for last in range(start, min(len(token_features), start + MAX_NAME_TOKENS)):
            text = sentence[last].text
            if token_features[last].is_capitalized or text[0].isdigit():
                if any(hints[start : last + 1]) and (token_features[last].is_capitalized or last > start):
                    yield start, last + 1
            elif not (_NAME_CONNECTOR.fullmatch(text) or (prediction.is_continuation[last] and text.isalpha())):
                break


def _extract_features(
    sentence: TaggedSentence, prediction: NerPrediction, token_features: Sequence[_TokenFeatures], start: int, stop: int
) -> list[bytes]:
    """Return the categorical features of the candidate `tokens[start:stop]`, each encoded as b"name=value".

    `names.npz` stores hashes of these strings, so a change to any name or value requires retraining the model.
    """
    padding = _TokenFeatures("", False, "", "")
    first_token, last_token, previous, following = (
        sentence[start],
        sentence[stop - 1],
        sentence[start - 1],
        sentence[stop],
    )
    left, right = (
        token_features[start - 1] if start else padding,
        token_features[stop] if stop < len(token_features) else padding,
    )
    is_single = stop - start == 1
    labels = "+".join(sorted(set(prediction.labels[start:stop])))
    is_continuation = prediction.is_continuation
    boundaries = (
        f"{is_continuation[start]},{any(is_continuation[stop : stop + 1])},{all(is_continuation[start + 1 : stop])}"
    )
    exact_labels = labels if boundaries == "False,False,True" else ""
    tags = " ".join(dict.fromkeys(token.tag for token in sentence.tokens[start:stop]))
    known_type = get_known_entity_type(sentence.get_span(start, stop).text)
    feature_values = {
        "spacy": exact_labels,
        "spacy,one": f"{exact_labels},{is_single}",
        "spacy,cut": f"{labels},{boundaries}",
        "cut": boundaries,
        "spacy,tags": f"{exact_labels},{tags}",
        "spacy before": "".join(prediction.labels[max(0, start - 1) : start]),
        "spacy after": "".join(prediction.labels[stop : stop + 1]),
        "tags": tags,
        "known": known_type,
        "known,one": f"{known_type},{is_single}",
        "known,tag": f"{known_type},{last_token.tag}",
        "length": min(4, stop - start),
        "shapes": " ".join(features.shape for features in token_features[start:stop]),
        "first shape": token_features[start].shape,
        "last shape": f"{token_features[stop - 1].shape},{last_token.tag}",
        "first tag": f"{first_token.tag},{is_single}",
        "last tag": f"{last_token.tag},{is_single}",
        "first group": f"{token_features[start].category},{is_single}",
        "last group": f"{token_features[stop - 1].category},{is_single}",
        "first known": f"{token_features[start].gazetteer_type},{is_single}",
        "last known": f"{token_features[stop - 1].gazetteer_type},{is_single}",
        "first word": first_token.lower,
        "last word": last_token.lower,
        "first case": f"{'Case=Gen' in first_token.morph and first_token.text[-1] == 's'},{is_single}",
        "ending": f"{last_token.lower[-2:]},{is_single}",
        "long ending": last_token.lower[-3:],
        "word before": previous.lower,
        "word after": following.lower,
        "tag before": previous.tag,
        "tags before": f"{sentence[start - 2].tag},{previous.tag}",
        "tag after": following.tag,
        "shape before": f"{left.shape},{previous.word_class == 'name'}",
        "shape after": f"{right.shape},{following.word_class == 'name'}",
        "known before": left.gazetteer_type,
        "first known,last tag": f"{token_features[start].gazetteer_type},{last_token.tag},{min(3, stop - start)}",
        "group before": left.category,
        "group after": right.category,
        "vectors": f"{prediction.vectors[start].any()},{prediction.vectors[stop - 1].any()},{is_single}",
        "opens": f"{start == 0 or previous.text == ':'},{is_single},{last_token.tag}",
        "quoted": previous.text == following.text == '"',
        "compound": [get_known_entity_type(part) for part in last_token.text.split("-")[:3]]
        if "-" in last_token.text
        else "",
        "within": sorted({token.lower for token in sentence.tokens[start + 1 : stop - 1] if not token.is_capitalized}),
        "groups within": sorted({features.category for features in token_features[start + 1 : stop - 1]} - {""}),
    }
    return [f"{name}={value}".encode() for name, value in feature_values.items()]
