"""Training, export and evaluation of the scene model."""
