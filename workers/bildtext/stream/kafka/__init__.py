"""Kafka topics and their message formats."""
