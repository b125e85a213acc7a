"""Parses wire files (NewsML-G2, dpa JSON, images and zips) into items."""
