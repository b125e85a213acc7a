"""The two tokenizers for training captions: one for models that are served, one for reproducing the papers."""

import re
from collections import Counter
from collections.abc import Iterable

from bildtext.models.decoders.vocabulary import SLOT_END
from bildtext.models.scenes.content_filter import CONTENT_FILTERS

_TOKEN = re.compile(r"\w+(?:[-']\w+)*|,")
_NUMERALS = {"de": {"1": "ein", "2": "zwei"}, "en": {"1": "one", "2": "two"}}
_ARTICLES = dict.fromkeys(["mann", "kind", "hund", "kleinkind", "baby", "junger", "kleiner", "kleines"], "ein")
_ARTICLES |= dict.fromkeys(["frau", "person", "gruppe"], "eine")
"""Many German captions omit their first article, like headlines. This maps a first word to the missing article."""

# The corpora have no names, so slots are learned from the phrases that a name could replace.
_PERSON = {
    "de": re.compile(
        r"^(?:[Ee]ine?|[Dd]er|[Dd]ie|[Dd]as) (?:[a-zäöüß-]+e[rs]? ){0,2}"
        r"(?:Mann|Frau|Person|Junge|Mädchen|Kind|Kleinkind|Dame|Herr|Jugendlicher?|Teenager|Polizist|Soldat|Koch|"
        r"Gitarrist|[\w-]*(?:[Ss]pieler|[Ff]ahrer|[Ll]äufer|[Ss]portler|[Aa]rbeiter|[Ss]änger|[Mm]usiker|[Tt]änzer|"
        r"[Ss]urfer|[Bb]oarder|[Ss]kater|[Kk]letterer|[Ss]teiger|Wanderer|Reiter|Schwimmer|Redner|Künstler)(?:in)?)"
        r"(?= |$)(?! und | ,| sowie )"
    ),
    "en": re.compile(
        r"^(?:[Aa]n?|[Tt]he|[Oo]ne) (?:(?:young|little|small|old|older|elderly|blonde?|smiling|bearded|teenage|male|"
        r"female|shirtless|middle-aged|\w+-haired|\w+ball|soccer|tennis|hockey|rock|construction|police) ){0,2}"
        r"(?:man|woman|person|boy|girl|child|toddler|lady|guy|kid|teenager|player|rider|runner|worker|singer|musician|"
        r"dancer|surfer|\w+boarder|skier|climber|hiker|cyclist|biker|swimmer|officer|soldier)(?= |$)(?! and | ,)"
    ),
}
_LOCATION = {
    "de": re.compile(r"\bin (?:einer|der) (?:Stadt|Großstadt|Innenstadt|Kleinstadt)\b|\bin einem (?:Dorf|Ort)\b"),
    "en": re.compile(r"\bin (?:a|the) (?:big |large |small )?(?:city|town|village)$"),
}
_ORGANISATION = {"de": re.compile(r"\beiner Organisation\b"), "en": re.compile(r"\ban organisation\b")}


def mark_slots(text: str, language: str) -> str:
    """Insert slot tokens into `text` around a singular person subject, an unnamed town and an unnamed organisation."""
    text = _PERSON[language].sub(rf"<PER> \g<0> {SLOT_END}", text)
    text = _ORGANISATION[language].sub(rf"<ORG> \g<0> {SLOT_END}", text)
    return _LOCATION[language].sub(rf"<LOC> \g<0> {SLOT_END}", text)


class WireTokenizer:
    """Tokenizes captions for publication: filtered, consistently cased and with typed slots.

    The usual capitalization of each word inside a sentence is learned from `captions`.
    """

    def __init__(self, captions: Iterable[str], language: str) -> None:
        self._language = language
        self._content_filter = CONTENT_FILTERS[language]
        self._form_counts = Counter(*_TOKEN.findall(caption)[1:] for caption in captions)

    def tokenize_caption(self, caption: str) -> list[str] | None:
        """Return the tokens of `caption`, or None unless it is one plain sentence of three or more allowed words."""
        if re.search(r"[.!?;:] +\w|[\"(]", caption) or self._content_filter.forbidden_pattern.search(caption):
            return None
        words = [_NUMERALS[self._language].get(word, word) for word in _TOKEN.findall(caption)]
        if len(words) < 3:
            return None
        if self._content_filter.count_pattern.fullmatch(words[0]):
            words[0] = self._content_filter.plural_quantifier
        elif self._language == "de" and words[0].lower() in _ARTICLES:
            words.insert(0, _ARTICLES[words[0].lower()])
        text = " ".join(self._normalize_case(word, is_first=not index) for index, word in enumerate(words))
        return mark_slots(text.removesuffix(" ,"), self._language).split()

    def is_name(self, word: str) -> bool:
        """Return True for a capitalized English token. The few names in the German captions are forbidden words."""
        return self._language == "en" and word != word.lower()

    def _normalize_case(self, word: str, *, is_first: bool) -> str:
        """Return `word` in its usual case. In German, keep its own where both are frequent, as "Essen" and "essen"."""
        counts = self._form_counts
        lower, capitalized = word.lower(), word.title() if "-" in word else word.capitalize()
        if self._language == "en":
            return capitalized if counts[capitalized] > 9 * counts[lower] and lower != "frisbee" else lower
        usual = max(lower, capitalized, key=counts.__getitem__)
        return word if not is_first and counts[word] * 8 > counts[usual] else usual


class PlainTokenizer:
    """Splits captions into lower-cased words, without filtering and without slots.

    `terse` also drops numbers and one-letter words, such as "a", as Venkatesan and Sond do.
    """

    def __init__(self, *, terse: bool = False) -> None:
        self._terse = terse

    def tokenize_caption(self, caption: str) -> list[str]:
        """Return the lower-cased words of `caption`, without punctuation."""
        words = re.findall(r"\w+", caption.lower())
        return [word for word in words if len(word) > 1 and word.isalpha()] if self._terse else words

    def is_name(self, word: str) -> bool:
        """Return False: lower-cased tokens do not show names."""
        return False
