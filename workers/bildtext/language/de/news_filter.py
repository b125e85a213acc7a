"""Distinguishes a German sentence that reports news from one that describes an image."""

import re

from bildtext.language.de.caption_rules import SENTENCE_PATTERNS
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.language.role_words import find_role_word


def reports_news(sentence: ParsedSentence) -> bool:
    """Return True if the main verb is in the past tense without a date, or states news about a person."""
    verb = sentence.verb
    # The tagger labels "lächelt" and "verdrahten" as past tense, so only forms that cannot be present tense count.
    if verb and "Tense=Past" in verb.morph and not re.search(r"(?<!hiel)(?<!tra)t$|(?<!hat)ten$", verb.text):
        return not SENTENCE_PATTERNS.day.search(sentence.text)
    return _is_news_about_person(sentence)


def lacks_visual_cue(sentence: ParsedSentence) -> bool:
    """Return True if `sentence` has a main verb that is not typical of captions, and no phrase that gives a setting."""
    if sentence.verb is None or SENTENCE_PATTERNS.descriptive_verb.fullmatch(sentence.verb.text):
        return False
    candidate_tokens = (
        *sentence.get_tokens(sentence.start, sentence.start + 1),
        *sentence.get_tokens(sentence.verb.end, sentence.end),
    )
    return not any(
        token.word_class == "preposition" and token.text not in ("für", "gegen") for token in candidate_tokens
    )


def _is_news_about_person(sentence: ParsedSentence) -> bool:
    """Return True for a German sentence such as "Okel hat die Wahl gewonnen" or "Okel ist neuer Trainer"."""
    verb = sentence.verb
    if verb is None or verb.text not in ("hat", "haben", "ist", "sind", "wird"):
        return False
    following_tokens = [
        token for token in sentence.get_tokens(verb.end, sentence.end) if token not in sentence.subordinate_tokens
    ]
    has_named_subject = any(name.end <= verb.start for name in sentence.people)
    # A bare surname is tagged as a noun: "Okel wird Trainer".
    if (
        verb.text in ("ist", "wird")
        and sentence.tokens[1] == verb
        and following_tokens
        and find_role_word(following_tokens[0].text, "de")
    ):
        return True
    is_perfect = verb.text != "wird" and any(token.tag in ("VVPP", "VAPP") for token in following_tokens)
    is_predicative = verb.text in ("ist", "sind", "wird") and not any(token.tag == "VVPP" for token in following_tokens)
    return has_named_subject and (
        is_perfect or (is_predicative and bool(following_tokens) and following_tokens[0].word_class != "preposition")
    )
