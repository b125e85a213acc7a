"""Decoder architectures and beam search."""
