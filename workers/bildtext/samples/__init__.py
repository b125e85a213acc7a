"""A small sample wire in dpa's structure. CREDITS.md says where its photos are from."""

from pathlib import Path

WIRE_DIRECTORY = Path(__file__).parent / "wire"
"""The directory of the sample files. Their names sort in the order in which they are sent."""
