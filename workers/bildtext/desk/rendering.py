"""Renders the Jinja templates in the editor's language."""

import tomllib
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import Annotated, Any

from babel import Locale, negotiate_locale
from babel.numbers import format_decimal, format_percent
from fastapi import Depends, Request
from jinja2 import Environment, PackageLoader, StrictUndefined

from bildtext.captions.highlighting import TextRun, build_caption_runs, build_source_fields
from bildtext.desk.state import DeskDependency
from bildtext.language.registry import REGISTRY
from bildtext.pipeline.captioning import CaptionSources
from bildtext.pipeline.decision_builder import MAX_TEXT_LENGTHS
from bildtext.schema.reasons import ADVICE
from bildtext.schema.record import Record


@dataclass(frozen=True, slots=True)
class Renderer:
    """The templates and user interface strings of one language."""

    language: str
    translations: dict[str, Any]
    """The tables of `translations/LANGUAGE.toml`. Templates read them as `i18n`."""
    environment: Environment

    def render_template(self, template_name: str, **context: object) -> str:
        """Return the template's HTML with `context` escaped. An undefined variable raises `jinja2.UndefinedError`."""
        return self.environment.get_template(template_name).render(context)


@cache
def get_renderer(language: str) -> Renderer:
    """Return the shared renderer for `language`, which must be in `REGISTRY`. The first call loads its strings."""
    translations = tomllib.loads(files("bildtext.desk").joinpath("translations", f"{language}.toml").read_text("utf-8"))
    translations["advice"] = ADVICE | translations["advice"]
    environment = Environment(
        loader=PackageLoader("bildtext.desk"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        i18n=translations,
        language=language,
        language_names={code: Locale(code).display_name for code in REGISTRY},
        max_lengths=MAX_TEXT_LENGTHS,
        build_caption_runs=build_caption_runs,
        highlight_sources=_highlight_sources,
    )
    environment.filters.update(
        number=partial(format_decimal, locale=language),
        percent=partial(format_percent, locale=language),
        base64=lambda data: b64encode(data).decode(),
    )
    return Renderer(language, translations, environment)


async def _select_renderer(request: Request, desk: DeskDependency) -> Renderer:
    """Return the renderer for the first supported language in the query, cookie, Accept-Language or settings."""
    header_languages = [tag.strip()[:2] for tag in request.headers.get("accept-language", "").split(",")]
    # The page's scripts send "in", which unlike "lang" does not set the cookie.
    query_languages = [request.query_params.get(name, "") for name in ("lang", "in")]
    preferences = [*query_languages, request.cookies.get("bildtext-language", ""), *header_languages]
    language = negotiate_locale([code.lower() for code in preferences if len(code) == 2], REGISTRY, aliases={})
    return get_renderer(language or desk.settings.language)


RendererDependency = Annotated[Renderer, Depends(_select_renderer)]


def _highlight_sources(record: Record, sources: CaptionSources) -> dict[tuple[str, str], tuple[TextRun, ...]]:
    """Return the highlighted runs of each source field that `record` uses, by item kind and field name.

    The result is empty if the versions in `sources` differ from those that `record` was built from.
    """
    article = sources.story.article if sources.story else None
    record_versions = record.photo.version, record.article and record.article.version
    if record_versions == (sources.photo.version, article and article.version):
        with suppress(IndexError):  # another delivery with the same version number may list fewer persons
            fields = build_source_fields(record, sources.photo, article)
            return {(field.item, field.name): field.runs for field in fields}
    return {}
