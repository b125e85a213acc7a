"""Sends wire files and wireQ entries to the input topics."""
