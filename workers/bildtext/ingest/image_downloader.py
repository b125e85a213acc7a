"""Downloads the images of wireQ entries, and decides when a missing image no longer keeps its entry in the queue."""

import logging
from collections import Counter

from bildtext.errors import UnavailableError
from bildtext.ingest.wireq_client import ImageGoneError, WireQClient
from bildtext.schema.items import Status
from bildtext.wire.files.file import File
from bildtext.wire.files.image_resolver import ImageResolver
from bildtext.wire.parsing.document import ParsedItem
from bildtext.wire.parsing.errors import ErrorCode, ParseError, ParseFailure

DELIVERIES_UNTIL_GONE = 4
"""How often an image must be missing to count as gone. A delivery host may get it after the queue gets the entry."""

_MAX_COUNTED_IMAGES = 10_000

log = logging.getLogger(__name__)


class MissingImageCounter:
    """Counts, in memory, the deliveries in which each photo's image was missing or damaged."""

    def __init__(self) -> None:
        self._counts = Counter[tuple[str, ...]]()

    def add_delivery(self, parsed_item: ParsedItem) -> int:
        """Count one more delivery of the photo `parsed_item` without its image, and return the total."""
        key = parsed_item.item.guid, *(url.partition("?")[0] for url in parsed_item.hrefs)  # signatures may change
        self._counts[key] = count = self._counts.pop(key, 0) + 1
        if len(self._counts) > _MAX_COUNTED_IMAGES:
            del self._counts[next(iter(self._counts))]
        return count


class ImageDownloader:
    """Downloads the images of one entry and collects the failures. A photo is sent even if its image is missing."""

    def __init__(self, client: WireQClient, missing_images: MissingImageCounter, name: str) -> None:
        self.resolver = ImageResolver()
        self.failures: list[ParseFailure] = []
        self.is_complete = True
        """False if an image was not downloaded and is not gone, so that the entry must stay in the queue."""
        self._client, self._missing_images, self._name = client, missing_images, name

    def download_image(self, _: int, parsed_item: ParsedItem) -> File | None:
        """Return the first of a usable photo's image URLs that downloads and decodes, as a file, or else None."""
        if parsed_item.item.status is not Status.USABLE or not parsed_item.hrefs:
            return None
        errors: list[ParseError] = []
        is_unavailable = False
        for url in parsed_item.hrefs:
            try:
                return self._download_file(url)
            except ParseError as error:
                errors.append(error)
            except UnavailableError as error:
                log.warning("%s; the entry stays in the queue for another try", error)
                is_unavailable = True
        refusals = [error for error in errors if not isinstance(error, ImageGoneError)]
        if is_unavailable or refusals:
            self.is_complete = False
        elif self._missing_images.add_delivery(parsed_item) < DELIVERIES_UNTIL_GONE:
            log.warning("%s: %s; the entry stays in the queue for another try", self._name, errors[0])
            self.is_complete = False
            return None
        self.failures += [error.to_failure(self._name) for error in (refusals or errors)[:1]]
        return None

    def _download_file(self, url: str) -> File:
        """Download and decode the image at `url`. Raises as `WireQClient.download_image` does."""
        file = File.from_bytes(self._client.download_image(url), self._name)
        if error := self.resolver.decode_file(file).error:
            # A body that is no image at all may be the error page of a proxy, and says nothing about the image.
            is_damaged = error.code is ErrorCode.BAD_PICTURE and file.detect_format() == "image"
            raise ImageGoneError(error.code, error.error_message) if is_damaged else error
        return file
