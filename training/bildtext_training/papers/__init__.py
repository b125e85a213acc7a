"""Reproductions of the published captioning models, each with its comparison table."""
