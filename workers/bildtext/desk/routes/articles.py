"""Finds and ranks the articles that the "Change article" dialog offers for a photo."""

from bildtext.desk.stream.backend import StreamBackend
from bildtext.desk.stream.feed import FeedQuery, split_search_words
from bildtext.matching.profiles import PhotoProfile
from bildtext.matching.stemming import load_bundled_vocabulary
from bildtext.pipeline.join.postings import find_candidate_articles
from bildtext.schema.items import Article, Photo
from bildtext.stream.clients import translate_client_errors

_MAX_RESULTS = 12
_MAX_TERMS = 12


def find_article_choices(backend: StreamBackend, photo: Photo, search_text: str) -> list[Article]:
    """Return public articles for `photo`, most relevant first: those that match `search_text`, or else its candidates.

    Blocks on Redis. Raises `UnavailableError` if Redis is unreachable or the index is being rebuilt.
    """
    articles = {article.guid: article for article in backend.source_reader.get_candidate_articles(photo.guid)}
    if search_text := search_text.strip():
        guids = _find_candidate_guids(backend, photo, search_text)
        articles |= {article.guid: article for article in backend.source_reader.get_public_articles(guids)}
        words = split_search_words(search_text)
        # Filter on the public version, so that the results reveal no word of an embargoed version.
        articles = {guid: article for guid, article in articles.items() if _contains_all_words(article, words)}
    query_text = " ".join([search_text] if search_text else [photo.headline, photo.caption, *photo.persons])
    query_stems = set(load_bundled_vocabulary().extract_stems(query_text))
    ranking = sorted(articles.values(), key=lambda article: (-_score_relevance(article, query_stems), article.guid))
    return ranking[:_MAX_RESULTS]


def _find_candidate_guids(backend: StreamBackend, photo: Photo, search_text: str) -> set[str]:
    """Return the guids of articles that may match `search_text`, public or not.

    They are `search_text` itself, in case it is a guid; the index's hits within the matching window of `photo`; and
    the articles of the feed's matching records.
    """
    terms = tuple(load_bundled_vocabulary().extract_stems(search_text)[:_MAX_TERMS])
    profile = PhotoProfile(guid="", time=photo.version_created, words=terms)
    with translate_client_errors():
        [indexed_guids] = find_candidate_articles(backend.cluster.store, [profile])
    entry_ids = [entry_id for entry_id, _ in backend.feed.find_sort_keys(FeedQuery(search_text=search_text))]
    records = (entry.record for entry in backend.feed.get_entries(entry_ids))
    return {search_text, *indexed_guids, *(record.article.guid for record in records if record.article)}


def _contains_all_words(article: Article, words: list[str]) -> bool:
    """Return True if each of the normalized `words` is a substring of the article's guid or text."""
    fields = [article.guid, article.headline, article.teaser, article.dateline, article.body]
    text = " ".join(split_search_words(" ".join(fields)))
    return all(word in text for word in words)


def _score_relevance(article: Article, query_stems: set[str]) -> float:
    """Sum the weights of the `query_stems` that occur in the headline or lead. Those in the headline count twice."""
    vocabulary = load_bundled_vocabulary()
    texts = article.headline, f"{article.headline} {_get_lead_text(article)}"
    return sum(
        vocabulary.get_weight(stem)
        for text in texts
        for stem in query_stems.intersection(vocabulary.extract_stems(text))
    )


def _get_lead_text(article: Article) -> str:
    """Return the teaser followed by the body's first paragraph."""
    return article.teaser + " " + article.body.partition("\n\n")[0]
