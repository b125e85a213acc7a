"""Finds the names in a sentence with the rules of its language, and trims them."""

from collections.abc import Sequence

from bildtext.language.registry import get_language
from bildtext.language.role_words import is_title
from bildtext.language.tokens import NerPrediction, TaggedSentence, TokenSpan


def find_names(
    predictions: Sequence[tuple[TaggedSentence, NerPrediction]], language: str
) -> list[tuple[TokenSpan, ...]]:
    """Return the entity names of each sentence in reading order, given spaCy's prediction for it."""
    sentences = [sentence for sentence, _ in predictions]
    untrimmed = get_language(language).find_names(predictions)
    return [
        tuple(
            sorted(filter(None, (_trim_name(sentence, name, language) for name in names)), key=lambda name: name.start)
        )
        for sentence, names in zip(sentences, untrimmed, strict=True)
    ]


def _trim_name(sentence: TaggedSentence, name: TokenSpan, language: str) -> TokenSpan | None:
    """Strip punctuation, articles and titles from the ends of `name`. Return None if no name remains."""
    rules, start, stop = get_language(language), name.start, name.stop
    while start < stop and (
        not sentence[start].text[0].isalnum()
        or (sentence[start].word_class == "article" and rules.strips_article_from_names)
    ):
        start += 1
    while start < stop and not sentence[stop - 1].text[0].isalnum():
        stop -= 1
    if name.type == "PER":
        title_stops = (index + 1 for index in range(start, stop - 1) if is_title(sentence[index].text, language))
        start = max(title_stops, default=start)
        start += sentence[start].text == "."
        if not rules.is_plausible_person(sentence.tokens[start:stop]):
            return None
    has_capital = any(token.text != token.lower for token in sentence.tokens[start:stop])
    return TokenSpan(name.type, start, stop) if has_capital else None
