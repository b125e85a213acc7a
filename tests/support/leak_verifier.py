"""Searches bytes for words in every encoding that an output may use. It imports only the standard library."""

import base64
import binascii
import html
import re
import unicodedata
import zlib
from contextlib import suppress
from urllib.parse import unquote

_BASE64 = re.compile(rb"[A-Za-z0-9+/]{16,}={0,2}")
_JSON_ESCAPE = re.compile(r"\\+u([0-9A-Fa-f]{4})")
_ZLIB_HEADER = re.compile(rb"\x78[\x01\x5e\x9c\xda]")
_MAX_NESTING_DEPTH = 2


def find_words(data, words):
    """Return those of `words` that `data` contains, ignoring case, accents' composition and "ue" for "ü"."""
    text = "\n".join(map(_normalize_text, _decode_texts(data, _MAX_NESTING_DEPTH)))
    return {word for word in words if _normalize_text(word) in text}


def _normalize_text(text):
    text = unicodedata.normalize("NFC", text).casefold()
    return text.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")


def _decode_texts(data, depth):
    """Yield `data` in each character encoding, with escapes resolved, then the same for its base64 and zlib parts."""
    for encoding in ("utf-8", "latin-1"):
        text = data.decode(encoding, "ignore")
        yield text
        yield unquote(html.unescape(html.unescape(_JSON_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text))))
    for encoding in ("utf-16-le", "utf-16-be"):
        yield from (data[offset:].decode(encoding, "ignore") for offset in (0, 1))
    if depth:
        for part in _extract_parts(data):
            yield from _decode_texts(part, depth - 1)


def _extract_parts(data):
    """Yield the decoded content of everything in `data` that is valid base64 or starts a zlib stream."""
    for encoded in set(_BASE64.findall(re.sub(rb"&#xA;|\r?\n", b"", data))):
        with suppress(binascii.Error):
            yield base64.b64decode(encoded + b"==")
    for match in _ZLIB_HEADER.finditer(data):
        with suppress(zlib.error):
            yield zlib.decompressobj().decompress(data[match.start() :])
