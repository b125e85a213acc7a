"""The German and English phrases and word lists that `nameless` uses."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Grammar:
    """The replacement phrases and deletion rules of one language."""

    person_phrases: dict[str, str]
    """The phrase for one person, by the sex that the text indicates: "m", "f" or "" for unknown."""
    possessive_sexes: dict[str, str]
    """The sex that each possessive pronoun indicates."""
    pair_phrases: dict[str, str]
    """The phrase for two people, by their sexes in alphabetical order, or "" for unknown."""
    group_phrase: str
    city_phrase: str
    organisation_phrase: str
    genitive_markers: frozenset[str]
    """The words that link a noun to the organisation that it belongs to."""
    background_pattern: re.Pattern[str]
    """Words that mark a phrase about time, cause or nationality, which an image cannot show."""
    reporting_pattern: re.Pattern[str]
    """Words that mark the whole sentence as a news statement rather than a description."""
    intransitive_verbs: frozenset[str]
    """Verbs that form a complete sentence with only a subject."""
    optional_dependencies: frozenset[str]
    """Dependency labels of phrases that may be deleted, in addition to prepositional phrases."""
    clause_dependencies: frozenset[str]
    """Dependency labels of phrases that are always deleted."""


def _compile_alternatives(alternatives: str) -> re.Pattern[str]:
    """Compile whitespace-separated regular expressions into one case-insensitive alternation."""
    return re.compile("|".join(alternatives.split()), re.IGNORECASE)


GRAMMARS = {
    "de": Grammar(
        person_phrases={"m": "ein Mann", "f": "eine Frau", "": "eine Person"},
        possessive_sexes={f"sein{ending}": "m" for ending in ("", "e", "em", "en", "er", "es")},
        pair_phrases={"mm": "zwei Männer", "ff": "zwei Frauen", "fm": "ein Mann und eine Frau", "": "zwei Personen"},
        group_phrase="mehrere Personen",
        city_phrase="in einer Stadt",
        organisation_phrase="einer Organisation",
        genitive_markers=frozenset({"von", "vom", "der", "des"}),
        background_pattern=_compile_alternatives(r"""
            während nach wegen anlässlich seit bis trotz laut gegen für zum zur rahmen rande beginn auftakt thema
            (mon|diens|donners|frei|sams|sonn|vormit|nachmit)tag\w* mittwoch\w* heute gestern morgen
            januar februar märz april mai juni juli august september oktober november dezember \w{3,}ische[mnrs]?
        """),
        reporting_pattern=_compile_alternatives(r"""
            hat haben hatten? waren? wurden? worden wird werden soll\w* will wollen wollten? muss müssen mussten? kann
            können k[oö]nnten? darf dürfen sei seien gibt gilt bleibt sag\w+ fordert\w* nicht kein\w* er sie es wir ich
            (archiv|symbol)?(foto|bild) handout aufnahme
        """),
        intransitive_verbs=frozenset({"spricht", "jubelt", "jubeln", "lächelt", "lacht", "singt", "winkt", "tanzt"}),
        optional_dependencies=frozenset({"ag", "app", "par", "pg"}),
        clause_dependencies=frozenset({"rc", "re", "par", "app"}),
    ),
    "en": Grammar(
        person_phrases={"m": "a man", "f": "a woman", "": "a person"},
        possessive_sexes={"his": "m", "her": "f"},
        pair_phrases={"mm": "two men", "ff": "two women", "fm": "a man and a woman", "": "two people"},
        group_phrase="several people",
        city_phrase="in a city",
        organisation_phrase="of an organisation",
        genitive_markers=frozenset({"of"}),
        background_pattern=_compile_alternatives(r"""
            during after before about since until despite because against for as following regarding ahead amid
            (mon|tues|wednes|thurs|fri|satur|sun)day today yesterday tomorrow week month year morning afternoon evening
        """),
        reporting_pattern=_compile_alternatives(r"""
            has have had was were been will would should may might must can could says? said tells? not no he she it
            they we i photo image picture handout
        """),
        intransitive_verbs=frozenset({"speaks", "celebrates", "celebrate", "smiles", "laughs", "sings", "waves"}),
        optional_dependencies=frozenset({"appos", "npadvmod", "advmod"}),
        clause_dependencies=frozenset({"relcl", "advcl", "appos", "ccomp"}),
    ),
}
