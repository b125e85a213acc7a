"""Training data for the scene model: image features, tokenization and word vectors."""
