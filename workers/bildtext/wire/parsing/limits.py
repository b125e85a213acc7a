"""Input size limits. Each is far above the size of real input and bounds the memory that parsing needs."""

MEGABYTE = 1_000_000

MAX_FILE_BYTES = 64 * MEGABYTE
MAX_XML_BYTES = 5 * MEGABYTE
MAX_JSON_BYTES = 10 * MEGABYTE
MAX_ITEMS = 10_000
MAX_ZIP_FILES = 1_000
MAX_ZIP_UNCOMPRESSED_BYTES = 256 * MEGABYTE
MAX_JPEG_PIXELS = 200_000_000
MAX_JPEG_SCANS = 500
MAX_PNG_PIXELS = 64_000_000  # unlike a JPEG, a PNG cannot be decoded at reduced scale
MAX_GUID_LENGTH = 1_000
MAX_ASSOCIATIONS = 1_000
MAX_MESSAGE_BYTES = 950_000  # leaves room for key and headers within a broker's default limit
