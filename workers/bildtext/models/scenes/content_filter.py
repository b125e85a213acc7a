"""The words that no scene may contain. The same patterns filter the training captions and each decoded sentence."""

import itertools
import re
from dataclasses import dataclass


def _compile_word_pattern(pattern: str) -> re.Pattern[str]:
    """Compile whitespace-separated alternatives to match whole words, ignoring case; `_` matches a space or hyphen."""
    return re.compile(rf"\b(?:{'|'.join(pattern.split()).replace('_', '[ -]')})\b", re.IGNORECASE)


def _split_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


@dataclass(frozen=True, slots=True, kw_only=True)
class ContentFilter:
    """One language's rules for the words and the form of a scene."""

    forbidden_pattern: re.Pattern[str]
    """Matches skin colour, origin, religion, health, body, guilt, kinship and names, which no image can establish."""
    count_pattern: re.Pattern[str]
    """Matches numbers above two, and digits: the encoder only distinguishes one, two and several."""
    plural_quantifier: str
    """The word for "several", which replaces a number at the start of a training caption."""
    fragment_pattern: re.Pattern[str]
    """Matches a last word that cannot end a sentence, or the start of a German relative clause."""
    function_words: frozenset[str]
    """The only words that a sentence may repeat."""

    def is_allowed(self, text: str) -> bool:
        """Return True if `text` contains neither a forbidden word nor a number that the encoder cannot verify."""
        return not (self.forbidden_pattern.search(text) or self.count_pattern.search(text))

    def is_complete_sentence(self, text: str) -> bool:
        """Return True if `text` has at least three words, no word twice in a row, and is not a fragment."""
        words = text.removesuffix(".").split()
        has_repeat = any(word.lower() == next_word for word, next_word in itertools.pairwise(words))
        return len(words) >= 3 and not (has_repeat or self.fragment_pattern.search(text) or text.endswith(",."))


_GERMAN_PERSON_NOUNS = (
    r"(?:m[aä]nn(?:er)?n?|frau(?:en)?|junge?n?s?|mädchen|kind(?:er)?n?|person(?:en)?|menschen|leute|paar|baby)"
)
_ENGLISH_PERSON_NOUNS = (
    r"(?:m[ae]n|wom[ae]n|lady|ladies|boys?|girls?|child|children|kids?|person|people|guys?|(?:fe)?males?|couple|baby|"
    r"toddler|family)"
)

_GERMAN = ContentFilter(
    forbidden_pattern=_compile_word_pattern(rf"""
        (?:schwarze|wei(?:ß|ss)e|braune|dunkle|farbige)[rnms]?_(?:(?:junge|kleine|alte|ältere)[rnms]?_)?{_GERMAN_PERSON_NOUNS}
        (?:eine?|zwei|mehrere)_(?-i:(?:Schwarze|Weiße|Farbige)r?(?!_(?:und|[A-ZÄÖÜ]))) \w*häutig\w* haut(?:farbe)?
        \w*asiat\w* \w*afri[ck]an\w* afro\w* \w*amerikan\w* \w*europä\w* arab\w* orient\w* südländ\w* ausländ\w*
        \w*stämmig\w*
        chines\w* japan\w* korean\w* indisch\w* inder\w* indian\w* indio\w* mexikan\w* latin\w* türk(?:en?|in|isch)\w*
        einheimisch\w* eingeboren\w*
        migrant\w* flüchtling\w* obdachlos\w* bettler\w* bettel\w* penner\w* arme[rn]?_(?:mann|frau|kind\w*)
        muslim\w* moslem\w* islam\w* jüdisch\w* jude\w* christ(?:en|in|lich\w*)? buddh\w* hindu\w* religiös\w* mönch\w*
        nonne\w* priester\w*
        geistlich\w* gläubig\w* bete[tn] betend\w* gebet\w* burka\w* kopft[uü]ch\w* turban\w* verschleiert\w*
        \w*behindert\w* blinde?[rn]? krank(?:e[rns]?)? verletzt\w* patient\w* schwanger\w* \w*rollst[uü]hl\w* krücke\w*
        prothese\w*
        (?:dick|dicklich|fett|korpulent|übergewichtig|mollig|hässlich|hübsch|attraktiv|schlank)e[rns]? sexy betrunken\w*
        nackte?[rnms]?(?!_ober)
        dieb\w* täter\w* verbrecher\w* verdächtig\w* angeklagt\w* kriminell\w* stiehlt klaut verhaft\w* häftling\w*
        m[uü]tter v[aä]ters? eltern sohn\w* tochter enkel\w* oma opa gro(?:ß|ss)(?:vater|mutter) ehe(?:mann|frau|paar)
        geschwister\w*
        schwul\w* lesb\w* homosex\w*
        york london paris china indien afrika asien amerika usa miami oklahoma nike adidas disney\w* mcdonald\w* coca
        obama elvis jesus
    """),
    count_pattern=_compile_word_pattern(r"drei vier fünf sechs sieben acht neun zehn elf zwölf \d+"),
    plural_quantifier="mehrere",
    fragment_pattern=re.compile(
        r" ((ein|sein|ihr)e[mnrs]?|de[mnrs]|die|das|i[mn]|am|und|oder|vo[nr]|mit)\.$|, d(er|ie|as) "
    ),
    function_words=_split_words(
        "ein eine einem einen einer eines der die das dem den des in im an am auf mit und vor von zu ist sind ,"
    ),
)

_ENGLISH = ContentFilter(
    forbidden_pattern=_compile_word_pattern(rf"""
        (?:black|white|brown|dark|colou?red)_(?:(?:young|little|old|older|teenage)_)?{_ENGLISH_PERSON_NOUNS}
        skin skinned complexion caucasian asians? africans? american(?!_(?:flags?|football)) europeans? arab\w* oriental
        ethnic\w* foreign\w*
        chinese japanese korean indians? mexicans? hispanic latin[oa]s? eastern native tribal
        migrants? refugees? homeless beggars? begging poor
        muslims? islamic jewish jews? christians? buddhist hindu religious monks? nuns? priests? pray\w* burk?q?as?
        hijabs? head_?scar\w+ turbans?
        disabled handicapped blind sick injured patients? pregnant wheel_?chairs? crutches prosthetic
        fat obese overweight heavyset heavy_set chubby skinny ugly pretty attractive sexy drunk naked nude
        thief thieves criminals? suspects? defendants? steal\w* arrest\w* prisoners?
        mothers? moms? fathers? dads? parents? sons? daughters? grand(?:mother|father|ma|pa|son|daughter)s? husband wife
        sisters? brothers?
        gay lesbian
        york london paris china india africa asia america usa miami oklahoma sooners? nike adidas disney\w* mcdonald\w*
        coca obama elvis jesus
    """),
    count_pattern=_compile_word_pattern(r"three four five six seven eight nine ten eleven twelve \d+"),
    plural_quantifier="several",
    fragment_pattern=re.compile(r" (an?|the|and|or|of|with|his|their|is|are|while|as)\.$"),
    function_words=_split_words("a an the in on at with and of to is are his her their ,"),
)

CONTENT_FILTERS = {"de": _GERMAN, "en": _ENGLISH}
