"""Training and evaluation of the model that matches photos to articles."""
