"""Loads files, directories and zip archives, and attaches images to their items."""
