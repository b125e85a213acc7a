"""The index that joins photos to articles, and the stores that hold it."""
