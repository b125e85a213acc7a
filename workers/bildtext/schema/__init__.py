"""The data types that are published or stored."""
