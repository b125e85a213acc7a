"""Looks up well-known names: given names, and the territories in Unicode's CLDR data."""

import tomllib
from functools import cache

from babel import Locale

from bildtext.language.lexicon import DATA_DIRECTORY


def is_country(text: str, language: str) -> bool:
    """Return True if `text` is exactly the name of a country or world region in `language`."""
    return text in load_territory_names(language)


def get_given_name_sex(given_name: str) -> str:
    """Return "f" or "m" if `given_name` (its first part, if hyphenated) is typically female or male, else ""."""
    return _load_given_names().get(given_name.partition("-")[0], "")


@cache
def _load_given_names() -> dict[str, str]:
    """Return a mapping from given name to "f" or "m"."""
    name_lists = tomllib.loads((DATA_DIRECTORY / "given-names.toml").read_text(encoding="utf-8"))
    return dict.fromkeys(name_lists["women"].split(), "f") | dict.fromkeys(name_lists["men"].split(), "m")


@cache
def load_territory_names(language: str) -> frozenset[str]:
    """Return the names of countries and world regions in `language`."""
    excluded_codes = {"001", "EU", "EZ", "UN", "XA", "XB", "ZZ"}
    return frozenset(name for code, name in Locale(language).territories.items() if code not in excluded_codes)
