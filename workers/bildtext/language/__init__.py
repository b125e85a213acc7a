"""All code and data that depend on a language."""
