"""Serializes records as NewsML-G2, ninjs, JPEG metadata and HTML."""
