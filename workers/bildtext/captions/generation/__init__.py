"""Generates caption text from extracted facts."""
