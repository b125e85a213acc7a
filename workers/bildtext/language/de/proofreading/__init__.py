"""Checks German spelling, grammar and punctuation."""
