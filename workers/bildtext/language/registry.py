"""Lists the supported languages. Importing this module loads none of them."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

lazy from bildtext.language.interface import Language


class Registration(NamedTuple):
    """What must be known about a language without loading its rules."""

    package: str
    """Holds the data files and a module `definition`, whose constant `LANGUAGE` is the `Language`."""
    spacy_model: str


REGISTRY = {
    "de": Registration("bildtext.language.de", "de_core_news_md"),
    "en": Registration("bildtext.language.en", "en_core_web_md"),
}
"""The supported languages by ISO 639-1 code."""


if TYPE_CHECKING:
    LanguageCode = str
else:
    LanguageCode = Literal[*REGISTRY]
    """The annotation from which pydantic, FastAPI and Typer take their choices."""


class UnsupportedLanguageError(LookupError):
    """A language code is not in `REGISTRY`."""


def get_registration(code: str) -> Registration:
    """Return the entry of `REGISTRY` for `code`. Raises `UnsupportedLanguageError` if there is none."""
    if code not in REGISTRY:
        raise UnsupportedLanguageError(f"language code must be one of {', '.join(REGISTRY)}, got {code!r}")
    return REGISTRY[code]


@cache
def get_language(code: str) -> Language:
    """Return the rules for `code`, imported on first use. Raises `UnsupportedLanguageError` for an unknown code."""
    language: Language = import_module(f"{get_registration(code).package}.definition").LANGUAGE
    return language


def get_data_directory(code: str) -> Path:
    """Return the directory of the word lists and models for `code`. Raises like `get_registration`."""
    return Path(import_module(get_registration(code).package).__path__[0])
