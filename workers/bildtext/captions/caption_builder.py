"""Builds a record's caption, draft and suggestions from the agency description or the scene, plus article context."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from bildtext.captions.facts.dates import format_date
from bildtext.captions.facts.description import is_written_for_article
from bildtext.captions.facts.extraction import Facts
from bildtext.captions.facts.parsing import parse_sentence
from bildtext.captions.facts.pictured_people import Person
from bildtext.captions.facts.privacy_risk import PrivacyRisk, assess_privacy_risk, shows_unnamed_person
from bildtext.captions.facts.proofreading import has_text_error, is_corrupted
from bildtext.captions.generation.context_sentence import adapt_context_sentences
from bildtext.captions.generation.description_caption import build_description_statements, build_teams_phrase
from bildtext.captions.generation.length_limit import Statement, render_statements
from bildtext.captions.generation.notes import add_notes
from bildtext.captions.generation.scene_caption import build_name_list, build_scene_statements
from bildtext.context.selector.model import Selector, rank_people
from bildtext.context.sentences.ranking import rank_context_sentences
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.models.interface import Features
from bildtext.schema.analysis import Analysis
from bildtext.schema.match import Match
from bildtext.schema.reasons import Reason
from bildtext.schema.sourced_text import SourcedText, copy_span, join_texts
from bildtext.schema.span import Span

MAX_SUGGESTIONS = 3
_MAX_CONTEXT_CANDIDATES = 3


def build_wire_caption(caption: SourcedText, facts: Facts, credit: str | None) -> SourcedText:
    """Return `caption` in dpa's wire format: "date, location: caption credit". An empty caption stays empty."""
    if not caption:
        return caption
    photo_date, language = facts.date, facts.language
    header = join_texts([format_date(photo_date.day, language) if photo_date.day else "", facts.location.header], ", ")
    return join_texts([header + ":" if header else "", caption, language.phrases.credit + credit if credit else ""])


class CaptionBuilder:
    """Builds the caption, draft, suggestions and review reasons for one photo and at most one article."""

    def __init__(
        self,
        facts: Facts,
        features: Features | None,
        match: Match | None,
        max_length: int | None,
        selector: Selector | None,
    ) -> None:
        self.facts, self._features, self._max_length, self._selector = facts, features, max_length, selector
        description, story = facts.description, facts.story
        self._keeps_description = bool(description.sentences) and (
            description.describes_image
            or story is None
            or is_written_for_article(facts.parts, description, story.article, match, facts.language)
        )
        self._privacy_risk = assess_privacy_risk(facts, described=description.describes_image)

    def build_caption(self, suggested_people: Sequence[Person] = ()) -> SourcedText:
        """Build the caption from the agency description, or from the scene if the description is unusable.

        `suggested_people` are named as if they were pictured. One context sentence follows if it fits `max_length`.
        """
        facts = self.facts
        if not self._keeps_description:
            return self._build_scene_caption(suggested_people, build_teams_phrase(facts))
        statements = build_description_statements(facts) + build_name_list(suggested_people, facts)
        if self._agency_context:
            contexts = [self._agency_context.sourced_text]
        else:
            # A caption that does not describe the image is already a context sentence.
            contexts = (
                self._select_contexts(statements, [*facts.people.pictured, *suggested_people])
                if facts.description.describes_image
                else []
            )
        return self._fit_to_max_length(statements, contexts, is_year_stated=facts.date.is_year_stated)

    def build_draft(self, suggested_people: Sequence[Person] = ()) -> SourcedText:
        """Build a caption from the model's scene, without text from the agency description."""
        return self._build_scene_caption(suggested_people, None)

    def build_suggestions(self) -> list[tuple[str, SourcedText, float]]:
        """Return (name, caption, confidence) for the article's people who are most likely pictured, best first.

        The list is empty unless the image shows a person and the photo names nobody. Sensitive stories and
        illustrations get no suggestions.
        """
        facts, story = self.facts, self.facts.story
        if story is None or story.analysis.sensitive or facts.people.pictured or "ILLUSTRATION" in facts.parts.marks:
            return []
        if facts.description.describes_image:
            has_unnamed_person = not facts.people.mentioned and shows_unnamed_person(
                facts.description.sentences, Analysis(), facts.language
            )
        else:
            has_unnamed_person = facts.scene is not None and facts.scene.people != 0
        ranked_people = (
            rank_people(story, self._features, facts.scene, selector=self._selector) if has_unnamed_person else []
        )
        sex = facts.language.person_patterns.infer_sex(
            " ".join(sentence.masked_text for sentence in facts.description.sentences)
        )
        ranked_people = [
            (entity, confidence) for entity, confidence in ranked_people if not sex or entity.sex in ("", sex)
        ]
        return [
            (
                entity.name.text,
                self.build_caption([Person(copy_span(story.article.guid, entity.name))]),
                round(confidence, 3),
            )
            for entity, confidence in ranked_people[:MAX_SUGGESTIONS]
        ]

    def find_review_reasons(self) -> list[Reason]:
        """Return the reasons for which an editor must review the caption."""
        facts, sentences, fixture = self.facts, self.agency_sentences, self.facts.parts.fixture
        conditions = {
            Reason.MACHINE_CAPTION: not self._keeps_description and facts.scene is not None,
            Reason.NO_DESCRIPTION: not self._keeps_description and facts.scene is None,
            Reason.SENSITIVE_STORY: self._privacy_risk is PrivacyRisk.PRIVATE,
            Reason.DATE_CONFLICT: facts.date.has_conflict,
            Reason.FAULTY_TEXT: any(has_text_error(sentence, facts.language) for sentence in sentences)
            or bool(fixture and is_corrupted(fixture.line.text) and not build_teams_phrase(facts)),
            Reason.TOO_LONG: any(sentence.is_unparsed for sentence in sentences),
        }
        return [*facts.people.review_reasons, *(reason for reason, applies in conditions.items() if applies)]

    @property
    def agency_sentences(self) -> list[ParsedSentence]:
        """The sentences of the agency caption that the generated caption may include."""
        description_sentences = self.facts.description.sentences if self._keeps_description else ()
        return [*description_sentences, *filter(None, [self._agency_context])]

    @cached_property
    def _agency_context(self) -> ParsedSentence | None:
        """The agency's own context sentence, used only for a photo without an article and without privacy risk."""
        facts, context = self.facts, self.facts.description.context
        if facts.story or context is None or self._privacy_risk:
            return None
        return parse_sentence(context, facts.language)

    @cached_property
    def _context_spans(self) -> list[Span]:
        """The article's candidate context sentences, best first; empty on a privacy risk or a language mismatch."""
        facts, story = self.facts, self.facts.story
        if story is None or self._privacy_risk or story.article.language not in (None, facts.language.code):
            return []
        names = [person.name.text for person in facts.people.pictured]
        return rank_context_sentences(story, facts.photo, self._features, names=names)

    def _build_scene_caption(self, suggested_people: Sequence[Person], teams_phrase: SourcedText | None) -> SourcedText:
        """Build a caption from the scene, with names, location and context; empty if there is nothing to state."""
        people = suggested_people or self.facts.people.pictured
        statements = build_scene_statements(self.facts, people, teams_phrase)
        # The scene may show an unnamed person whom the description omits, so the risk is assessed again.
        contexts = [] if assess_privacy_risk(self.facts, described=False) else self._select_contexts(statements, people)
        return self._fit_to_max_length(statements, contexts, is_year_stated=False) if statements else SourcedText()

    def _select_contexts(self, statements: Sequence[Statement], named_people: Sequence[Person]) -> list[SourcedText]:
        """Return the best context sentences to follow `statements`: one, or several if a length limit applies."""
        story, names = self.facts.story, [person.display_name.text for person in named_people]
        contexts = (
            adapt_context_sentences(
                self._context_spans, story, self.facts, names, render_statements(statements, None).text
            )
            if story
            else []
        )
        return list(islice(contexts, 1 if self._max_length is None else _MAX_CONTEXT_CANDIDATES))

    def _fit_to_max_length(
        self, statements: Sequence[Statement], contexts: Sequence[SourcedText], *, is_year_stated: bool
    ) -> SourcedText:
        """Render `statements` with their notes and the first of `contexts` that fits `max_length` in full.

        If none fits, omit the context and remove optional parts. Protected names are redacted in the result.
        """
        annotated, trailing_notes = add_notes(statements, self.facts, is_year_stated)
        candidates = (
            render_statements([*annotated, Statement(context), *trailing_notes], None) for context in contexts
        )
        best_fit = next(
            (text for text in candidates if self._max_length is None or len(text) <= self._max_length), None
        )
        return self.facts.people.redact_names(
            best_fit or render_statements([*annotated, *trailing_notes], self._max_length)
        )
