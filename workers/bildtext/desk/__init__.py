"""The review desk: one page for editors, and the HTTP API."""
