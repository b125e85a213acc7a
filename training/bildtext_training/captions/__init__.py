"""Measures the captions that the rules compose."""
