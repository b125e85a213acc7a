"""Parses NewsML-G2."""
