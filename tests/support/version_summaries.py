"""Version summaries built directly, for tests of the rules that read them."""

from datetime import timedelta

from bildtext.pipeline.join.versions import ItemVersion, build_summary
from bildtext.schema.items import Article, Package, Photo
from support.tiny_model import NOW

LATER = NOW + timedelta(hours=1)


def summarize_photo(**fields):
    """Return the summary of a version of the photo "p"."""
    return build_summary(ItemVersion(item=Photo(guid="p", version_created=NOW, **fields)))


def summarize_article(guid, **fields):
    return build_summary(ItemVersion(item=Article(guid=guid, version_created=NOW, **fields)))


def summarize_package(*pairs, **fields):
    """Return the summary of a package that links each (photo guid, article guid) of `pairs`."""
    return build_summary(ItemVersion(item=Package(guid="k", ties=pairs, **fields)))
