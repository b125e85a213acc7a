"""The workers' shared state in Redis."""
