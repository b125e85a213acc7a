"""Masks brackets and quotations, so that patterns ignore their contents while offsets stay valid."""

import re

_ENCLOSED = re.compile(r'\([^()]{0,300}\)|«[^«»]{0,400}»|„[^„“"]{0,400}[“"]|“[^“”]{0,400}”|(?<!\w)"[^"]{0,400}"')
_QUOTED = re.compile(r'«[^«»]{0,400}»|„[^„“"]{0,400}[“"]|“[^“”]{0,400}”|(?<!\w)"[^"]{0,400}"')


def mask_enclosed_text(text: str) -> str:
    """Replace each character inside parentheses or quotes in `text` with "_", so that its punctuation is ignored."""
    return _mask_interiors(_ENCLOSED, text)


def mask_quotations(text: str) -> str:
    """Replace each character inside quotation marks in `text` with "_"."""
    return _mask_interiors(_QUOTED, text)


def _mask_interiors(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: match[0][0] + "_" * (len(match[0]) - 2) + match[0][-1], text)
