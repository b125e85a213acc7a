"""Fills an image's cache while it is built, so that a container downloads nothing.

Usage: `fetch.py language`, or in Triton's Python `fetch.py models [MODEL]`.
"""

import sys

if sys.argv[1] == "language":
    from bildtext.language.registry import REGISTRY
    from bildtext.language.spacy_models import fetch_model_directory

    for language in REGISTRY:
        fetch_model_directory(language)
else:
    from bildtext.models.encoders.encoder import prefetch_encoders
    from bildtext.models.repository import get_default_repository, read_served_manifests

    for model in (None, *sys.argv[2:]):
        for manifest in read_served_manifests(get_default_repository(), model=model).values():
            prefetch_encoders(manifest)
