"""Labels the tone of a caption with the word list in tone-words.toml."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

TONES = {"negative": -1, "neutral": 0, "positive": 1}


@cache
def _load_polarities() -> dict[str, int]:
    """Return the value in `TONES` of each listed word."""
    words_by_tone = tomllib.loads((Path(__file__).parent / "tone-words.toml").read_text(encoding="utf-8"))
    return {word: TONES[tone] for tone, words in words_by_tone.items() for word in words.split()}


def classify_tone(words: Sequence[str]) -> int | None:
    """Return 1 if `words` has only positive listed words, -1 if only negative ones, 0 if neither, and None if both."""
    polarities = {_load_polarities().get(word.lower(), 0) for word in words} - {0}
    return None if len(polarities) > 1 else sum(polarities)
