"""Generates a scene sentence from an image's features."""
