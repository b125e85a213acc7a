"""Recaptions a time range of the input topics."""
