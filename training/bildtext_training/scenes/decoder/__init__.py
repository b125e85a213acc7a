"""Training of the scene decoder and its auxiliary models."""
