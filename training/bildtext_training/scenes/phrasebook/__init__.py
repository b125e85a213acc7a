"""Training of the phrasebook and of the router that chooses between it and the decoder."""
