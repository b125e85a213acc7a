"""Turns items into records over any store. Shared by `bildtext caption`, the workers and replay."""
