"""Eviction in the batch cache."""

from bildtext.context.batch_cache import BatchCache


def test_least_recently_used_texts_are_evicted():
    computed_texts = []
    batch_cache = BatchCache(
        lambda texts, _: computed_texts.extend(texts) or [text.upper() for text in texts], max_characters=4
    )
    assert batch_cache(["ab", "cd", "ab"], "de") == ["AB", "CD", "AB"]
    for text in ("ab", "ef", "ab", "cd"):
        assert batch_cache([text], "de") == [text.upper()]
    assert computed_texts == ["ab", "cd", "ef", "cd"]
