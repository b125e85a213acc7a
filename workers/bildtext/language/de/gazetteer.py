"""Looks up well-known German names of locations and organisations."""

import re
import tomllib
from functools import cache, lru_cache

from babel import Locale

from bildtext.language.gazetteer import load_territory_names
from bildtext.language.lexicon import DATA_DIRECTORY


@lru_cache(maxsize=20_000)
def get_known_entity_type(name: str) -> str:
    """Return "LOC" or "ORG" if `name` is a well-known name in any grammatical case, else ""."""
    entity_types, key = _load_entity_types(), _strip_adjective_endings(name)
    return (
        entity_types.get(key) or entity_types.get(key.removesuffix("s")) or entity_types.get(key.removesuffix("es"), "")
    )


def _strip_adjective_endings(name: str) -> str:
    """Reduce case endings to "-e" in all but the last word of `name`: "Deutschen Bahn" becomes "Deutsche Bahn"."""
    return re.sub(r"(?<=\w{3}e)[mnrs](?= )", "", name) if " " in name else name


@cache
def _load_entity_types() -> dict[str, str]:
    """Return "LOC" or "ORG" by German name, for territories, time zone cities and the entries of `names.toml`."""
    cities = (
        names.get("city") or zone.rpartition("/")[2].replace("_", " ")
        for zone, names in Locale("de").time_zones.items()
    )
    entity_types = dict.fromkeys(map(_strip_adjective_endings, (*load_territory_names("de"), *cities)), "LOC")
    for entity_type, names in tomllib.loads((DATA_DIRECTORY / "de" / "names.toml").read_text(encoding="utf-8")).items():
        entity_types |= dict.fromkeys(
            (_strip_adjective_endings(name.strip()) for name in names.split(",")), entity_type
        )
    return entity_types
