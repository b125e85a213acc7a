"""Splits an article into sentences and ranks them as caption context."""
