"""Computes each stem's IDF from general word frequencies and the tuning half of the news corpora."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log10

from wordfreq import get_frequency_dict

from bildtext.matching.stemming import MAX_IDF, Vocabulary, split_words, stem_word
from bildtext.wire.agency_caption.parser import parse_caption
from bildtext_training.matching.corpora import Corpus, is_in_tuning_split

_MAX_LISTED_IDF = 6.3
_MIN_ARTICLE_COUNT = 5
"""Stems in fewer articles are omitted, so that names are out of vocabulary in tuning, as they are in production."""
_MIN_CORPUS_WORD_COUNT = 50_000
"""The lower bound of the denominator: in a smaller corpus, five occurrences would make a stem look frequent."""
_MAX_CORPUS_FREQUENCY = 10**-3.3
"""Keeps a corpus from making a stem a stop word: "Berlin" is in many captions and is still informative."""


def build_vocabulary(corpora: Sequence[Corpus]) -> Vocabulary:
    """Build the IDF table from wordfreq and the tuning half of `corpora`.

    A stem's IDF is -log10 of its highest frequency in any source: "steht" is rare in prose but not in captions.
    """
    sources = [_get_language_frequencies(language) for language in ("de", "en")]
    for corpus in corpora:
        articles = [article for guid, article in corpus.articles.items() if is_in_tuning_split(guid)]
        captions: dict[str, str] = {}
        for guid, photo in corpus.photos.items():
            if is_in_tuning_split(article_guid := corpus.article_guid_by_photo[guid]):
                caption_text = " ".join(sentence.text for sentence in parse_caption(photo).sentences)
                captions[article_guid] = f"{captions.get(article_guid, '')} {caption_text}"
        sources.append(
            _compute_corpus_frequencies(f"{article.headline} {article.teaser} {article.body}" for article in articles)
        )
        sources.append(_compute_corpus_frequencies(captions.values()))
    idf_by_term: dict[str, float] = {}
    for frequencies in sources:
        for term, frequency in frequencies.items():
            idf_by_term[term] = min(idf_by_term.get(term, MAX_IDF), round(-log10(frequency), 1))
    return Vocabulary({term: idf for term, idf in idf_by_term.items() if idf < _MAX_LISTED_IDF})


def _get_language_frequencies(language: str) -> dict[str, float]:
    """Return wordfreq's relative frequencies for `language`, summed by stem."""
    frequencies: dict[str, float] = {}
    for word, frequency in get_frequency_dict(language).items():
        if word.isalpha() and (term := stem_word("".join(split_words(word)))):
            frequencies[term] = frequencies.get(term, 0.0) + frequency
    return frequencies


def _compute_corpus_frequencies(texts: Iterable[str]) -> dict[str, float]:
    """Return, for each stem, the number of `texts` that contain it divided by their total word count."""
    document_counts: Counter[str] = Counter()
    word_count = 0
    for text in texts:
        terms = [stem_word(word) for word in split_words(text)]
        document_counts.update(set(terms))
        word_count += len(terms)
    word_count = max(word_count, _MIN_CORPUS_WORD_COUNT)
    return {
        term: min(count / word_count, _MAX_CORPUS_FREQUENCY)
        for term, count in document_counts.items()
        if count >= _MIN_ARTICLE_COUNT
    }
