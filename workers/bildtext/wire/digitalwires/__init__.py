"""Parses dpa's digitalwires JSON."""
