"""Reads the phrasebook's text files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bildtext.errors import BildtextError
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext.models.scenes.phrasebook import SUBJECT_PLACEHOLDER, Claim, Phrase, PhraseSet

DEFAULT_PHRASES_DIRECTORY = Path(__file__).parent / "phrases"
PHRASE_FILES = ("nobody.txt", "one.txt", "several.txt")
"""In the order of `Scene.people`."""
CLAIMS_FILE = "claims.txt"

# German, English, parent, people, and whether probes are made with it.
_SUBJECTS = (
    ("Eine Person", "A person", None, 1, False),
    ("Ein Mann", "A man", 0, 1, True),
    ("Eine Frau", "A woman", 0, 1, True),
    ("Ein Kind", "A child", 0, 1, True),
    ("Mehrere Personen", "Several people", None, 2, True),
    ("Zwei Personen", "Two people", 4, 2, False),
    ("Zwei Männer", "Two men", 5, 2, True),
    ("Zwei Frauen", "Two women", 5, 2, True),
    ("Ein Mann und eine Frau", "A man and a woman", 5, 2, True),
)
_UNCOUNTED = {"Several people": ({"de": "Menschen", "en": "People"},)}
"""For a picture that may show two or more."""


def read_phrases(folder: Path | None = None) -> tuple[PhraseSet, list[str]]:
    """Return the phrases, and the English text of each probe, then of each claim's two sides."""
    sentences: list[Phrase] = []
    probes: list[tuple[int, int | None]] = []
    texts = []
    for people, name in enumerate(PHRASE_FILES):
        subjects = {index: s[1].lower() for index, s in enumerate(_SUBJECTS) if s[3] == people and s[4]}
        path: list[int] = []
        for number, line in _read_lines((folder or DEFAULT_PHRASES_DIRECTORY) / name):
            depth = (len(line) - len(line.lstrip(" "))) // 2
            fields = [field.strip() for field in line.strip().lstrip("+~").split("|")]
            another = line.lstrip().startswith("~")
            if len(fields) not in (2, 3) or depth > len(path) or (another and depth != len(path) - 1):
                raise BildtextError(f"{name}:{number}: expected 'German | English | probes', under its parent")
            text = {"de": fields[0], "en": fields[1]}
            if len({sentence.startswith(SUBJECT_PLACEHOLDER) for sentence in text.values()}) > 1 or (
                SUBJECT_PLACEHOLDER in line and not people
            ):
                raise BildtextError(
                    f"{name}:{number}: {SUBJECT_PLACEHOLDER} must open both sentences, in a file about people"
                )
            if not all(CONTENT_FILTERS[language].is_allowed(sentence) for language, sentence in text.items()):
                raise BildtextError(f"{name}:{number}: a scene may not say this")
            if another:
                sentences[-1] = replace(sentences[-1], others=(*sentences[-1].others, text))
                continue
            path[depth:] = [len(sentences)]
            others = line.lstrip().startswith("+")
            sentences.append(Phrase(text=text, parent=path[-2] if depth else None, people=2 if others else people))
            for probe in ";".join(fields[1:]).split(";"):
                for subject, words in subjects.items() if SUBJECT_PLACEHOLDER in probe else [(None, "")]:
                    probes.append((path[-1], subject))
                    texts.append(probe.strip().replace(SUBJECT_PLACEHOLDER, words).lower())
    phrases = tuple(
        Phrase(text={"de": s[0], "en": s[1]}, parent=s[2], people=s[3], others=_UNCOUNTED.get(s[1], ()))
        for s in _SUBJECTS
    )
    claims, sides = _read_claims((folder or DEFAULT_PHRASES_DIRECTORY) / CLAIMS_FILE)
    return PhraseSet(sentences=tuple(sentences), subjects=phrases, probes=tuple(probes), claims=claims), texts + sides


def _read_claims(file: Path) -> tuple[tuple[Claim, ...], list[str]]:
    claims, sides = [], []
    for number, line in _read_lines(file) if file.exists() else ():
        try:
            name, words, *pictures = (field.strip() for field in line.split("|"))
            pattern = re.compile(rf"\b(?:{'|'.join(word.strip() for word in words.split(','))})\b").pattern
            bearing_out, refuting = pictures
        except (ValueError, re.error) as error:
            raise BildtextError(f"{file.name}:{number}: expected 'name | words | for | against'") from error
        claims.append(Claim(name=name, pattern=pattern))
        sides += [bearing_out, refuting]
    return tuple(claims), sides


def _read_lines(file: Path) -> Iterator[tuple[int, str]]:
    """Numbered, without comments and blank lines."""
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise BildtextError(f"{file} cannot be read as UTF-8 text: {error}") from error
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#"))
