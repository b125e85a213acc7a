"""Evaluation of the scene model."""
