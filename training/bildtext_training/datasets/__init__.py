"""Captioned photos, read from their publishers' layouts or from a newsroom's own wire."""
