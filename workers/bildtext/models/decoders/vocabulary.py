"""A language's token ids, and the conversion between tokens and text with typed slots."""

from collections.abc import Iterable, Sequence

from bildtext.models.interface import Slot

SLOT_TYPES = {"<PER>": "PER", "<LOC>": "LOC", "<ORG>": "ORG"}
SLOT_END = "</>"
SPECIAL_TOKENS = ("<pad>", "<start>", "<end>", "<unknown>", *SLOT_TYPES, SLOT_END)
PAD, START, END, UNKNOWN = range(4)


class Vocabulary:
    """Assigns ids to `SPECIAL_TOKENS` and then to `words`, in order."""

    def __init__(self, words: Sequence[str]) -> None:
        self.tokens = (*SPECIAL_TOKENS, *words)
        self._ids = {token: index for index, token in enumerate(self.tokens)}

    def __len__(self) -> int:
        return len(self.tokens)

    def encode_tokens(self, tokens: Iterable[str]) -> list[int]:
        """Return the id of each token, else of its lower-case form (for a sentence's first word), else `UNKNOWN`."""
        return [self._ids.get(token) or self._ids.get(token.lower(), UNKNOWN) for token in tokens]


def detokenize_sentence(tokens: Iterable[str]) -> tuple[str, tuple[Slot, ...]]:
    """Join `tokens` into a capitalized sentence with a full stop, and return it with its closed, non-empty slots."""
    text = ""
    slots = []
    open_slot: tuple[str, int] | None = None
    for token in tokens:
        if token in SLOT_TYPES:
            open_slot = SLOT_TYPES[token], len(text)
        elif token == SLOT_END:
            if open_slot and (slot_text := text[open_slot[1] :].lstrip(" ,")):
                slots.append(Slot(type=open_slot[0], start=len(text) - len(slot_text), end=len(text)))
            open_slot = None
        else:
            text += f" {token}" if text and token != "," else token
    return f"{text[:1].upper()}{text[1:]}.", tuple(slots)


def tokenize_sentence(text: str, slots: Sequence[Slot]) -> list[str]:
    """Split `text` into tokens with slot markers: the inverse of `detokenize_sentence`, except for capitalization."""
    for slot in sorted(slots, key=lambda slot: -slot.start):
        text = f"{text[: slot.start]} <{slot.type}> {text[slot.start : slot.end]} {SLOT_END} {text[slot.end :]}"
    return text.removesuffix(".").replace(",", " ,").split()
