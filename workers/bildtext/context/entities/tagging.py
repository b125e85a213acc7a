"""Runs spaCy on paragraphs and returns tagged sentences with their entity names, as plain values."""

import re
from collections.abc import Collection, Sequence
from itertools import batched, pairwise
from typing import Any

import numpy as np
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from bildtext.arrays import FloatArray
from bildtext.context.entities.spans import find_names
from bildtext.language.lexicon import get_lexicon
from bildtext.language.registry import get_language
from bildtext.language.spacy_models import acquire_pipeline, get_word_vectors
from bildtext.language.tokens import EMPTY_TOKEN, NerPrediction, TaggedSentence, Token
from bildtext.schema.span import Span

# Each character maps to one character, so that offsets stay valid. The models know only ASCII quotation marks.
_CHARACTER_NORMALIZATION = str.maketrans(
    dict.fromkeys("«»„“”", '"')
    | dict.fromkeys("’‘‚‹›´`", "'")
    | dict.fromkeys("\n\r\t\xa0\u202f\u2009", " ")
    | {"‑": "-"}
)
_MAX_RUN_LENGTH = 80
_BATCH_SIZE = 32
"""Paragraphs per forward pass."""
_NUMERAL = re.compile(r"[IVX]{1,5}|[A-Z]")
_LOWERCASE_WORD_CLASSES = {"article", "preposition", "adverb", "conjunction", "possessive", "finite"}
"""Capitalized only at the start of a sentence."""
_SENTENCE_OPENING_TAGS = {"PPER", "PDS", "PROAV", "KOUS", "PRP"}


def tag_paragraphs(paragraphs: Sequence[Span], language: str, *, parse: bool = False) -> list[TaggedSentence]:
    """Split `paragraphs` into sentences with part-of-speech tags and entity names; with `parse`, dependencies too.

    The paragraphs are batched for speed, but none affects the result of another. Blocks like `acquire_pipeline`.
    """
    predictions = run_spacy(paragraphs, language, parse=parse)
    return [
        TaggedSentence(sentence.paragraph, sentence.tokens, names)
        for (sentence, _), names in zip(predictions, find_names(predictions, language), strict=True)
    ]


def run_spacy(
    paragraphs: Sequence[Span], language: str, *, parse: bool = False
) -> list[tuple[TaggedSentence, NerPrediction]]:
    """Return each sentence of `paragraphs`, with `names` still empty, and spaCy's entity prediction for it.

    Whitespace tokens are dropped. Blocks like `acquire_pipeline`.
    """
    if not (paragraphs := [paragraph for paragraph in paragraphs if paragraph.text]):
        return []
    results = []
    with acquire_pipeline(language) as nlp:
        docs = [tokenize_text(nlp, paragraph.text) for paragraph in paragraphs]
        docs = _run_components(nlp, docs, {"tok2vec", "tagger", "morphologizer"})
        doc_tokens = [_read_tokens(doc, language) for doc in docs]
        doc_starts = [_find_sentence_starts(tokens, language) for tokens in doc_tokens]
        for doc, starts in zip(docs, doc_starts, strict=True):
            _set_sentence_starts(doc, starts)
        docs = _run_components(nlp, docs, {"ner"})
        predictions = _read_ner_predictions(nlp, docs, language)
        if parse:
            docs = _run_components(nlp, docs, {"parser"})
            doc_tokens = [_add_dependencies(tokens, doc) for tokens, doc in zip(doc_tokens, docs, strict=True)]
    for paragraph, tokens, starts, prediction in zip(paragraphs, doc_tokens, doc_starts, predictions, strict=True):
        offset = 0
        for start, stop in pairwise([*starts, len(tokens)]):
            if visible := tuple(token for token in tokens[start:stop] if not token.text.isspace()):
                results.append(
                    (TaggedSentence(paragraph, visible), prediction.slice_tokens(offset, offset + len(visible)))
                )
                offset += len(visible)
    return results


def tokenize_text(nlp: Language, text: str) -> Doc:
    """Tokenize `text` after normalizing quotation marks and whitespace. Character offsets stay those of `text`.

    A run of more than `_MAX_RUN_LENGTH` characters without a space is replaced by spaces.
    """
    # The tokenizer strips punctuation one character at a time, which is quadratic in the length of a run.
    runs = text.translate(_CHARACTER_NORMALIZATION).split(" ")
    return nlp.make_doc(" ".join(run if len(run) <= _MAX_RUN_LENGTH else " " * len(run) for run in runs))


def _run_components(nlp: Language, docs: list[Doc], components: Collection[str]) -> list[Doc]:
    """Annotate `docs` with only those components of the pipeline that `components` names."""
    disabled = [name for name in nlp.pipe_names if name not in components]
    return list(nlp.pipe(docs, disable=disabled, batch_size=_BATCH_SIZE))


def _read_tokens(doc: Doc, language: str) -> list[Token]:
    """Convert every token of a tagged `doc`, including whitespace, to a `Token`."""
    word_classes = get_language(language).word_classes
    return [
        Token(
            token.text,
            token.idx,
            token.idx + len(token),
            token.tag_,
            word_classes.get(token.tag_, ""),
            str(token.morph),
        )
        for token in doc
    ]


def _find_sentence_starts(tokens: Sequence[Token], language: str) -> list[int]:
    """Return the index of the first token of each sentence, found from punctuation and tags.

    On edited text this is more accurate than the parser, and far cheaper.
    """
    abbreviations = get_lexicon(language).abbreviations
    has_ended = may_have_ended = False
    previous, starts = EMPTY_TOKEN, [0]
    for index, token in enumerate(tokens):
        if token.text.isspace():
            continue
        follows_space = token.start > previous.end
        if has_ended:
            is_opening = not token.text[0].islower() and token.text not in {",", "-", "–", "—", ")"}
        else:
            is_function_word = token.word_class in _LOWERCASE_WORD_CLASSES or token.tag in _SENTENCE_OPENING_TAGS
            is_opening = may_have_ended and token.is_capitalized and is_function_word
        if follows_space and is_opening:
            starts.append(index)
        # "am 3.", "Jian G." and "Heinrich XIII." end a sentence only before a word that must open one.
        stem = previous.text if token.text == "." else token.text[:-1]
        has_period = token.text.endswith(".") and stem not in abbreviations
        may_have_ended = has_period and (token.text != "." or _NUMERAL.fullmatch(stem) is not None)
        is_terminator = token.text in {"!", "?"} or (has_period and not may_have_ended)
        has_ended = is_terminator or (has_ended and not follows_space and token.text in {'"', "'", ")"})
        previous = token
    return starts


def _set_sentence_starts(doc: Doc, starts: Sequence[int]) -> None:
    """Fix the sentence boundaries of `doc` at the token indexes `starts`, so that no entity or arc crosses one."""
    flags = np.full(len(doc), -1)
    flags[starts] = 1
    doc.from_array(["SENT_START"], flags.astype(np.uint64))  # type: ignore[arg-type]


def _add_dependencies(tokens: Sequence[Token], doc: Doc) -> list[Token]:
    """Return `tokens` with `dep` and `head` from the parsed `doc`. `head` counts non-whitespace tokens only."""
    visible_indexes = {token.i: index for index, token in enumerate(token for token in doc if not token.is_space)}
    return [
        token._replace(dep=parsed.dep_, head=visible_indexes.get(parsed.head.i, -1))
        for token, parsed in zip(tokens, doc, strict=True)
    ]


def _read_ner_predictions(nlp: Language, docs: list[Doc], language: str) -> list[NerPrediction]:
    """Return the entity labels of each document's non-whitespace tokens, with vectors if the language reads them."""
    predictions = []
    doc_states = _compute_ner_states(nlp, docs) if get_language(language).reads_ner_states else None
    for index, doc in enumerate(docs):
        visible = [token for token in doc if not token.is_space]
        vectors = states = np.zeros((len(visible), 0), np.float32)
        if doc_states is not None:
            vectors = get_word_vectors(language).get_unit_vectors([token.text for token in visible])
            states = doc_states[index][[token.i for token in visible]]
        labels = tuple(token.ent_type_ for token in visible)
        predictions.append(NerPrediction(labels, tuple(token.ent_iob_ == "I" for token in visible), vectors, states))
    return predictions


def _compute_ner_states(nlp: Language, docs: list[Doc]) -> list[FloatArray]:
    """Return the output of the entity recognizer's encoder for each document, shaped [tokens, width].

    The recognizer has an encoder of its own and does not store its output, so this runs it a second time.
    """
    recognizer: Any = nlp.get_pipe("ner")
    encoder = recognizer.model.get_ref("tok2vec").layers[0]
    return [*encoder.predict(list(batch)) for batch in batched(docs, _BATCH_SIZE, strict=False)]
