"""Applies the punctuation rules to a German description.

`find_punctuation_edits` corrects commas, hyphens and repeated words where the correction is unambiguous.
`has_comma_error` detects the comma errors that remain, which send the record to review.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from bildtext.language.de import commas
from bildtext.language.de.caption_rules import SENTENCE_PATTERNS
from bildtext.language.de.gazetteer import get_known_entity_type
from bildtext.language.de.nouns import get_noun_inflections
from bildtext.language.lexicon import get_lexicon
from bildtext.language.parsed_sentence import VERB_CLASSES, NameSpan, ParsedSentence, skip_brackets
from bildtext.language.role_words import find_role_word
from bildtext.schema.sourced_text import Edit

_REPEATED_WORD = re.compile(r" (im|am|vom|zum|zur|beim|und)(?= \1 )| (de[mn]|eine[mnr]?)(?= \2 [A-ZÄÖÜ]\w+\.$)")
"""Limited to certain errors. Other repeats can be correct: "ein Besuch von von Okel", "in dem dem Hafen nahen Ort"."""
_AUXILIARIES = ("ist", "sind", "hat", "wird", "wurde", "war")
_GENITIVE = re.compile(r" de[rs] [A-ZÄÖÜ]\w+ [A-ZÄÖÜ]")
_OCCASION_PREPOSITIONS = ("bei", "beim", "während", "nach", "vor")
_OPEN_COMPOUND = re.compile(
    r"(?<![^ /])(?P<first>[A-Z]{2,4}|AfD)(?P<space> )(?=(?P<noun>[A-ZÄÖÜ][a-zäöüß]{3,})(?![\w-]))"
)
_OPEN_SCORE = re.compile(r"(?<= \d:\d) (?=(?:Führung|Sieg|Erfolg|Niederlage)\b)")
_INDEFINITE_ARTICLES = ("ein", "eine", "einen", "einem", "einer", "eines")
_NON_FEMININE_ARTICLES = ("das", "des", "dem", "den", "am", "beim", "im", "vom", "zum")
_CITY_AND_DISTRICT = re.compile(
    r"(?<= in )(?:Berlin|Hamburg|Köln|München|Stuttgart)(?P<space> )[A-ZÄÖÜ]\w+(?= [a-z]|\.$)"
)


def find_punctuation_edits(sentence: ParsedSentence) -> list[Edit]:
    """Return the edits that fix commas, hyphens and repeated words in a German `sentence`. Spelling is unchanged."""
    rules = (
        _fix_comma_before_verb,
        _fix_comma_in_name_list,
        _fix_comma_before_role,
        _fix_comma_before_clause,
        _fix_hyphens,
    )
    repeat_deletions = [Edit(*match.span()) for match in _REPEATED_WORD.finditer(sentence.masked_text)]
    return [*repeat_deletions, *(*rule(sentence) for rule in rules)] if sentence.tokens else []


def has_comma_error(sentence: ParsedSentence) -> bool:
    """Return True if a German `sentence` has a missing or superfluous comma, or a malformed apposition."""
    return _lacks_comma(sentence) or _has_stray_comma(sentence) or _has_malformed_role(sentence)


def _fix_comma_before_verb(sentence: ParsedSentence) -> Iterator[Edit]:
    """Yield edits that insert or delete the comma between a named subject and the main verb.

    The comma is missing in "Ria Sand, Ministerin für Arbeit spricht" and superfluous in "Ria Sand, spricht".
    """
    verb = sentence.verb
    names = [
        name for name in sentence.people if verb and name.end < verb.start and not sentence.is_enclosed(name.start)
    ]
    if not names or verb is None or sentence.is_inverted or " " not in names[-1].text or _has_later_verb(sentence):
        return
    end, text_before_name = verb.start - 1, sentence.masked_text[sentence.start : names[-1].start]
    text_before_verb = sentence.masked_text[skip_brackets(sentence, names[-1].end) : end]
    ends_name_list = len(names) > 1 and (
        text_before_name.rpartition(",")[2].startswith(" und ")
        or (sentence.masked_text.endswith(", ", 0, names[-2].start) and text_before_name.endswith(" und "))
    )
    if (
        text_before_verb == ","
        and ("," not in text_before_name or ends_name_list)
        and not _is_verb_followed_by_agent(sentence)
    ):
        yield Edit(end - 1, end)
    has_role = commas.APPOSITION_BEFORE_VERB.fullmatch(text_before_verb) and any(
        find_role_word(word, "de") for word in text_before_verb.split()[1:4]
    )
    if has_role and "," not in text_before_name.rpartition(" und ")[2]:
        yield Edit(end, end, ",")


def _fix_comma_in_name_list(sentence: ParsedSentence) -> Iterator[Edit]:
    """Yield the comma that closes the apposition in "Ria Sand, Ministerin für Arbeit und Jan Okel"."""
    for name, next_name in pairwise(sentence.people):
        start = skip_brackets(sentence, name.end)
        match = commas.APPOSITION_BEFORE_NAME.fullmatch(sentence.masked_text, start, next_name.start)
        if match and find_role_word(match["head"], "de") and not sentence.has_verb(*match.span()):
            yield Edit(match.end("role"), match.end("role"), ",")


def _fix_comma_before_role(sentence: ParsedSentence) -> Iterator[Edit]:
    """Yield the edits that put a comma before the role in "Ria Sand (SPD) Ministerin, spricht"."""
    for name in sentence.people:
        match = _match_brackets_before_role(sentence, name)
        if match and match["closed"] and sentence.verb and name.end < sentence.verb.start:
            yield Edit(*match.span("comma"))
            yield Edit(match.end(), match.end(), ",")


def _fix_comma_before_clause(sentence: ParsedSentence) -> Iterator[Edit]:
    """Yield the missing comma before a final subordinate clause that starts with "während", "weil" or "obwohl"."""
    verb = sentence.verb
    if verb is None or not _ends_in_finite_verb(sentence) or "," in sentence.masked_text[verb.end :]:
        return
    offsets = [match.start() for match in commas.CLAUSE_COMMA_POSITION.finditer(sentence.masked_text, verb.end)]
    if len(offsets) == 1 and all(token.word_class != "finite" for token in sentence.get_tokens(verb.end, offsets[0])):
        yield Edit(offsets[0], offsets[0], ",")


def _lacks_comma(sentence: ParsedSentence) -> bool:
    """Return True if a comma is missing between two listed names, between two clauses, or before a role."""
    people, verb = sentence.people, sentence.verb
    if len(people) > 2 and any(sum(map(str.istitle, name.text.split())) > 3 for name in people):
        return True
    if _has_unseparated_verbs(sentence):
        return True
    if (
        verb
        and _ends_in_finite_verb(sentence)
        and commas.CLAUSE_WITHOUT_COMMA.search(sentence.masked_text[verb.start :])
    ):
        return True
    match = _match_brackets_before_role(sentence, people[0]) if people else None
    return match is not None and not match["comma"]


def _has_unseparated_verbs(sentence: ParsedSentence) -> bool:
    """Return True if two finite verbs have neither punctuation nor a conjunction between them."""
    descriptive_verb = SENTENCE_PATTERNS.descriptive_verb
    verbs = [
        token
        for token in sentence.tokens
        if token.word_class == "finite"
        and (token.text in _AUXILIARIES or (token.text.endswith("t") and descriptive_verb.fullmatch(token.text)))
    ]
    gaps = (sentence.get_tokens(previous.end, following.start) for previous, following in pairwise(verbs))
    return not all(any(token.word_class == "conjunction" or token.text in ",;:.-–" for token in gap) for gap in gaps)


def _has_stray_comma(sentence: ParsedSentence) -> bool:
    """Return True if a single comma separates subject and verb. Commas there come in pairs, except in a list."""
    tokens = sentence.get_tokens(sentence.start, sentence.verb.start) if sentence.verb else []
    comma_indexes = [index for index, token in enumerate(tokens) if token.text == ","]
    has_clause = any(token.word_class == "finite" or token.tag in ("KOUS", "KOUI", "VVIZU") for token in tokens)
    if len(comma_indexes) != 1 or has_clause:
        return False
    (comma_index,) = comma_indexes
    follows_quotation = sentence.masked_text[sentence.start] in '„«"“' and comma_index == len(tokens) - 1
    if follows_quotation or _is_verb_followed_by_agent(sentence) or _has_later_verb(sentence):
        return False
    is_list = tokens[comma_index - 1].word_class in ("adjective", "adverb") or any(
        token.word_class == "conjunction" for token in tokens[comma_index + 1 :]
    )
    return not is_list


def _has_malformed_role(sentence: ParsedSentence) -> bool:
    """Return True if a role lacks its closing comma or is in telegraphic style: "Ria Sand, Präsidentin Landtag,"."""
    for name in sentence.people:
        if (
            sentence.verb
            and name.end < sentence.verb.start
            and not sentence.is_inverted
            and _GENITIVE.match(sentence.masked_text, name.end)
        ):
            return True
        match = commas.APPOSITION.match(sentence.masked_text, name.end)
        if not match or not find_role_word(match["role"].rpartition("-")[2], "de"):
            continue
        tokens_after_role = sentence.get_tokens(match.end("role"), match.end())
        if (
            tokens_after_role
            and tokens_after_role[0].is_capitalized
            and not any(person.start <= tokens_after_role[0].start < person.end for person in sentence.people)
        ):
            return True
        continues_sentence = any(
            token.word_class in VERB_CLASSES or token.tag == "PTKVZ" or token.text in _OCCASION_PREPOSITIONS
            for token in tokens_after_role
        )
        if continues_sentence and match.end() >= sentence.end:
            return True
    return False


def _match_brackets_before_role(sentence: ParsedSentence, name: NameSpan) -> re.Match[str] | None:
    """Return the match of `commas.BRACKETS_BEFORE_ROLE` after `name` if the noun is a role word, or else None."""
    match = commas.BRACKETS_BEFORE_ROLE.match(sentence.masked_text, name.end)
    return match if match and find_role_word(match["role"], "de") else None


def _ends_in_finite_verb(sentence: ParsedSentence) -> bool:
    """Return True if the token before the full stop is a finite verb, as in a subordinate clause."""
    return len(sentence.tokens) > 1 and sentence.tokens[-2].word_class == "finite"


def _is_verb_followed_by_agent(sentence: ParsedSentence) -> bool:
    """Return True if "von" follows `sentence.verb`, which may then be a participle: "Ria Sand, begleitet von …"."""
    return sentence.verb is not None and sentence.masked_text.startswith(" von ", sentence.verb.end)


def _has_later_verb(sentence: ParsedSentence) -> bool:
    """Return True if a finite main-clause verb follows a comma after `sentence.verb`.

    In "Ria Sand, fotografiert in Kiel, ist tot", `sentence.verb` is then not the real main verb.
    """
    token_pairs = pairwise(sentence.get_tokens(sentence.verb.end, sentence.end) if sentence.verb else [])
    return any(
        previous.text == "," and token.word_class == "finite" and token not in sentence.subordinate_tokens
        for previous, token in token_pairs
    )


def _fix_hyphens(sentence: ParsedSentence) -> Iterator[Edit]:
    """Yield edits that hyphenate "CDU Parteitag", "1:0 Führung" and "Hamburg Altona", but no club or venue name."""
    yield from (Edit(*match.span(), "-") for match in _OPEN_SCORE.finditer(sentence.masked_text))
    yield from (
        Edit(*match.span("space"), "-")
        for match in _OPEN_COMPOUND.finditer(sentence.masked_text)
        if _is_compound(sentence, match)
    )
    for match in _CITY_AND_DISTRICT.finditer(sentence.masked_text):
        if any(name.type == "LOC" and (name.start, name.end) == match.span() for name in sentence.names):
            yield Edit(*match.span("space"), "-")


def _is_compound(sentence: ParsedSentence, match: re.Match[str]) -> bool:
    """Return True if the organisation and the noun in `match` form one compound that needs a hyphen.

    In "stellt der CDU Fragen" and "zeigt im ZDF Bilder" they do not: the article belongs to the organisation.
    """
    lexicon, abbreviation, noun = get_lexicon("de"), match["first"], match["noun"]
    is_organisation = abbreviation in lexicon.parties or (
        get_known_entity_type(abbreviation) == "ORG" and abbreviation not in lexicon.clubs
    )
    previous_tokens = sentence.get_tokens(0, match.start())[-1:]
    if (
        not (is_organisation and previous_tokens and get_noun_inflections(noun))
        or get_known_entity_type(noun) == "LOC"
        or previous_tokens[0] in sentence.subordinate_tokens
    ):
        return False
    if find_role_word(noun, "de") and previous_tokens[0].word_class not in ("article", "preposition"):
        return sentence.verb is None or match.start() < sentence.verb.start
    # An organisation takes no indefinite article, and a party is feminine.
    incompatible_articles = _INDEFINITE_ARTICLES + _NON_FEMININE_ARTICLES * (abbreviation in lexicon.parties)
    return (
        previous_tokens[0].lower in incompatible_articles
        and not sentence.masked_text[match.end("noun") :][1:2].isupper()
    )
