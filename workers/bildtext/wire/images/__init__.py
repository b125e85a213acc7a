"""Decodes images and reads their embedded metadata."""
