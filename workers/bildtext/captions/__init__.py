"""Composes a photo's record: extracts facts from the photo and its article, then generates text from them."""
