"""Extracts the facts that a caption may state from a photo and its article."""
