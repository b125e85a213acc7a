"""Captions news photos from their context."""
