"""Ranks an article's people by the probability that a photo shows them."""
