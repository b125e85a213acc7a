"""Parses an agency's caption into header, sentences, annotations and credit."""
