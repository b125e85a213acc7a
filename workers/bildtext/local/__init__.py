"""Starts Kafka, Redis, Triton and workers on this machine."""
