"""Orders the messages of one `ingest` run so that no photo reaches the workers long before its article."""

from collections import deque
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from bildtext.ingest.message_builder import InputMessage
from bildtext.schema.items import Article, Package, Photo
from bildtext.wire.parsing.errors import ParseFailure
from bildtext.wire.preview import is_urgent, preview_items

MAX_BUFFER_BYTES = 256 << 20


def send_articles_first(outcomes: Iterable[InputMessage | ParseFailure]) -> Iterator[InputMessage | ParseFailure]:
    """Yield `outcomes`, moving to the end each photo that no earlier article links, unless restricted or urgent.

    The moved messages are buffered in memory. Beyond `MAX_BUFFER_BYTES`, the oldest is yielded early.
    """
    linked_guids: set[str] = set()
    buffer: deque[InputMessage] = deque()
    buffer_bytes = 0
    for outcome in outcomes:
        if not isinstance(outcome, InputMessage):
            yield outcome
            continue
        items, now = preview_items(outcome.data) or [], datetime.now(UTC)
        linked_guids |= {*item.links for item in items if isinstance(item, Article)}
        linked_guids |= {photo_guid for item in items if isinstance(item, Package) for photo_guid, _ in item.ties}
        has_only_public_photos = items and all(isinstance(item, Photo) and item.is_public(now) for item in items)
        if not has_only_public_photos or outcome.key in linked_guids or is_urgent(outcome.data):
            # An earlier message with this key stays ahead: two image files without a time are ranked by arrival.
            for earlier in [message for message in buffer if message.key == outcome.key]:
                buffer.remove(earlier)
                buffer_bytes -= len(earlier.data)
                yield earlier
            yield outcome
            continue
        buffer.append(outcome)
        buffer_bytes += len(outcome.data)
        while buffer_bytes > MAX_BUFFER_BYTES:
            buffer_bytes -= len(buffer[0].data)
            yield buffer.popleft()
    yield from buffer
