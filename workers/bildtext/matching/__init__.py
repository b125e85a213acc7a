"""Matching of photos to articles: by link, quoted headline, listed title or similarity."""
