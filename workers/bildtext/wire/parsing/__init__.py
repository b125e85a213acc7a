"""Parsing steps that all wire formats share."""
