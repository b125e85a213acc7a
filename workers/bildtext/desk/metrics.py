"""Every metric that the desk exports. Labels take their values from small fixed sets."""

from itertools import product

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("bildtext_desk_requests", "HTTP requests answered.", ["route", "code"])
REQUEST_SECONDS = Histogram("bildtext_desk_request_seconds", "Time to answer a request.", ["route"])
DECISIONS = Counter("bildtext_desk_decisions", "Editors' decisions.", ["action", "outcome"])
RECORDS = Gauge("bildtext_desk_records", "Records in the feed.", ["status"])
FEED_LAG = Gauge("bildtext_desk_feed_lag", "Offsets of the captions topic that the desk has yet to read.")

# Create each series at zero: `rate()` misses the first event of a series that starts at one.
for action, outcome in product(
    ("accept", "edit", "reject", "take-suggestion", "change-article", "reopen", "undo"),
    ("saved", "conflict", "refused", "unavailable"),
):
    DECISIONS.labels(action, outcome)
for route in ("/", "/v1/captions"):
    REQUESTS.labels(route, "200")
    REQUEST_SECONDS.labels(route)
