"""Reads a process's endpoint and log as Prometheus and a log collector would."""

import json

import httpx
from prometheus_client.parser import text_string_to_metric_families

_CLIENT = httpx.Client(trust_env=False, timeout=30)


def http_get(url, **parameters):
    """Send a GET request with the query `parameters`, ignoring proxy settings."""
    return _CLIENT.get(url, params=parameters)


def request_probe(metrics_url, path):
    """Return the status code and body of the probe at `path`, or (None, "") if the connection fails."""
    try:
        response = http_get(metrics_url.replace("/metrics", path))
    except httpx.TransportError:
        return None, ""
    return response.status_code, response.text


def scrape_metrics(metrics_url):
    """Return sample values by unprefixed name and label values, as in `samples["items_total", "photo", "new"]`."""
    return {
        (sample.name.removeprefix("bildtext_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(http_get(metrics_url).text)
        for sample in family.samples
    }


def parse_log_lines(text):
    """Parse a log in JSON lines format."""
    return [json.loads(line) for line in text.splitlines()]
