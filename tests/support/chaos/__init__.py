"""Fault injection against a real stack, with its feed and an independent verifier."""
