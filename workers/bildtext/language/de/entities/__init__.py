"""Finds German names, roles and events."""
