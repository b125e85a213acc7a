"""Prometheus metrics and the HTTP endpoint for metrics and probes."""
