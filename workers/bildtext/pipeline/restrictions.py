"""What it takes to remove restricted text from a photo's published records while no model is available."""

from collections.abc import Sequence
from datetime import datetime

from bildtext.errors import UnavailableError
from bildtext.models.interface import Features, Scene
from bildtext.pipeline.join.index import JoinCandidates
from bildtext.pipeline.join.versions import resolve_envelope, select_content_version
from bildtext.pipeline.plan import Pairing


class CacheOnlyCaptioner:
    """A `Captioner` without models. A record composed with it has the cached scene, or none."""

    def get_model_id(self) -> str:
        """Raise `UnavailableError`."""
        raise UnavailableError("no model is available")

    def encode(self, renditions: Sequence[bytes]) -> list[Features]:
        """Raise `UnavailableError`."""
        raise UnavailableError("no encoder is available")

    def describe(self, features: Sequence[Features], language: str) -> list[Scene | None]:
        """Return None for each of `features`."""
        return [None] * len(features)

    def embed_texts(self, texts: Sequence[str]) -> list[bytes]:
        """Raise `UnavailableError`."""
        raise UnavailableError("no text embedder is available")


def is_rejected(candidates: JoinCandidates, pairing: Pairing) -> bool:
    """Return True if an editor has rejected the record of `pairing`."""
    decision = candidates.decision_state.get_effective_decision(pairing.article.guid if pairing.article else None)
    return decision is not None and decision.action == "reject"


def has_hidden_newer_version(candidates: JoinCandidates, pairing: Pairing, now: datetime) -> bool:
    """Return True if an earlier record of `pairing` may have text from an article that is not public at `now`.

    That is so if the article embeds a version of the photo that outranks the one in `pairing`.
    """
    hidden_versions = [
        version
        for version in candidates.photo
        if version.inside
        and not ((parent := candidates.articles.get(version.inside)) and resolve_envelope(parent).is_public(now))
    ]
    return select_content_version([pairing.photo, *hidden_versions]) is not pairing.photo
