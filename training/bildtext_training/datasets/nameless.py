"""Reduces an agency's caption to what an image can show: one sentence without names, dates or background.

A name is replaced by a phrase that `scenes.data.tokenization` marks as a typed slot. If that would be ungrammatical,
the phrase that contains the name is deleted. If that fails too, the caption is excluded from training.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bildtext.context.analyser import parse_text
from bildtext.language.person_names import find_person
from bildtext.language.tokens import EMPTY_TOKEN, Token
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext.schema.analysis import ArticleEntity, Story
from bildtext.schema.items import Photo
from bildtext.wire.agency_caption.parts import CaptionParts
from bildtext_training.datasets.grammars import GRAMMARS

MAX_SENTENCE_LENGTH = 500
_BRACKETS = re.compile(r"\s?[(\[][^()\[\]]*[)\]]")


def build_nameless_caption(photo: Photo, parts: CaptionParts, stories: Sequence[Story], language: str) -> str | None:
    """Return the first sentence of a photo's caption with names replaced or deleted, as a scene for training.

    Returns None if the sentence is no description, is too long, might still contain a name, or if `language` is
    unsupported. `stories` supply further names, and each person's sex.
    """
    if language not in GRAMMARS or not parts.sentences or len(parts.sentences[0].text) > MAX_SENTENCE_LENGTH:
        return None
    text = _BRACKETS.sub("", parts.sentences[0].text)
    names = [
        *photo.persons,
        *(entity.name.text for story in stories for entity in story.analysis.entities if _is_distinctive_name(entity)),
    ]
    editor = _SentenceEditor(text, language, {word for name in names for word in name.split() if word[:1].isupper()})
    editor.replace_subject(stories)
    editor.replace_cities_and_organisations({photo.place.city, parts.place.city})
    return editor.build_sentence()


def _is_distinctive_name(entity: ArticleEntity) -> bool:
    """Return True if the words of the entity's name identify it wherever they occur: a person, or a one-word name.

    The words of other names, such as "Stadt Kiel" or "City Council", are often common nouns elsewhere.
    """
    return entity.type == "PER" or " " not in entity.name.text


class _SentenceEditor:
    """A dependency-parsed sentence in which each token is kept, deleted or replaced."""

    def __init__(self, text: str, language: str, known_names: set[str]) -> None:
        self._language, self._grammar = language, GRAMMARS[language]
        analysed = parse_text(text, language)
        self._tokens = analysed.tokens
        self._entity_by_index = {
            index: entity
            for entity in analysed.entities
            for mention in entity.mentions
            for index, token in enumerate(analysed.tokens)
            if mention.start <= token.start < mention.end
        }
        self._known_names = known_names
        self._output_texts = {index: token.text for index, token in enumerate(analysed.tokens)}
        self._replaced_indices: set[int] = set()

    def replace_subject(self, stories: Sequence[Story]) -> None:
        """If the subject is named people, replace everything before the verb by a phrase such as "a woman".

        That also removes their roles and parties.
        """
        verb_index = next(
            (
                index
                for index, token in enumerate(self._tokens)
                if token.word_class == "finite" and self._is_root(index)
            ),
            0,
        )
        subject_indices = [
            index for index in range(verb_index) if self._tokens[index].dep in ("sb", "nsubj", "nsubjpass")
        ]
        people = list(
            {
                id(entity): entity
                for index, entity in self._entity_by_index.items()
                if index < verb_index and _is_person(entity)
            }.values()
        )
        if not (people and subject_indices) or not self._is_person_subject(subject_indices[-1]):
            return
        sexes = "".join(sorted(_find_sex(entity, stories) for entity in people))
        is_plural = self._tokens[verb_index].tag == "VBP" or "Number=Plur" in self._tokens[verb_index].morph
        if len(people) == 1 and not is_plural:
            possessive_sexes = (self._grammar.possessive_sexes.get(token.lower) for token in self._tokens[verb_index:])
            phrase = self._grammar.person_phrases[sexes or next(filter(None, possessive_sexes), "")]
        elif is_plural:
            pair = self._grammar.pair_phrases.get(sexes, self._grammar.pair_phrases[""])
            conjunction_count = sum(token.word_class == "conjunction" for token in self._tokens[:verb_index])
            phrase = pair if len(people) == 2 and conjunction_count == 1 else self._grammar.group_phrase
        else:
            return
        self._replace_tokens(range(verb_index), phrase)

    def replace_cities_and_organisations(self, cities: set[str]) -> None:
        """Replace "in <city>" for each of `cities`, and "of <organisation>" after a noun, by generic phrases."""
        for index in sorted(self._entity_by_index, reverse=True):
            entity, previous = self._entity_by_index[index], self._get_token(index - 1)
            if (
                self._entity_by_index.get(index - 1) is entity
                or index - 1 not in self._output_texts
                or index - 1 in self._replaced_indices
            ):
                continue
            end_index = next(
                end_index
                for end_index in range(index, len(self._tokens) + 1)
                if self._entity_by_index.get(end_index) is not entity
            )
            if (
                self._get_token(end_index).word_class in ("noun", "name", "adjective")
                or self._get_token(end_index).tag == "POS"
            ):
                continue
            if entity.name.text in cities and previous.lower == "in":
                self._replace_tokens(range(index - 1, end_index), self._grammar.city_phrase)
            elif (
                entity.type == "ORG"
                and previous.lower in self._grammar.genitive_markers
                and self._get_token(index - 2).word_class == "noun"
            ):
                self._replace_tokens(range(index - 1, end_index), self._grammar.organisation_phrase)

    def build_sentence(self) -> str | None:
        """Delete subordinate clauses and non-visual phrases, and return the remaining sentence.

        Returns None if a non-visual token cannot be deleted, the rest is no description, or the content filter rejects
        it.
        """
        for index, token in enumerate(self._tokens):
            if index not in self._output_texts or index in self._replaced_indices:
                continue
            if token.dep in self._grammar.clause_dependencies:
                self._delete_subtree(index)
            elif token.dep in ("cp", "mark") and not self._is_root(token.head):
                self._delete_subtree(token.head)
            elif self._is_non_visual(index):
                if (phrase_head := next(filter(self._is_removable, self._walk_to_root(index)), None)) is None:
                    return None
                self._delete_subtree(phrase_head)
        remaining_indices = [
            index
            for index in sorted(self._output_texts)
            if any(map(str.isalpha, self._output_texts[index])) or self._is_hyphen(index)
        ]
        if not self._is_description([index for index in remaining_indices if index not in self._replaced_indices]):
            return None
        text = re.sub(
            r" ?- ?| (?=')",
            lambda match: match[0].strip(),
            " ".join(self._output_texts[index] for index in remaining_indices),
        ).strip("-")
        text = f"{text[:1].upper()}{text[1:]}."
        content_filter = CONTENT_FILTERS[self._language]
        return text if content_filter.is_allowed(text) and content_filter.is_complete_sentence(text) else None

    def _is_description(self, indices: Sequence[int]) -> bool:
        """Return True if the tokens at `indices` form one present-tense clause or noun phrase that describes a scene.

        A sentence that states who someone is does not count.
        """
        tokens = [self._tokens[index] for index in indices]
        finite = [token for token in tokens if token.word_class == "finite"]
        return (
            sum(map(self._is_root, range(len(self._tokens)))) == 1
            and len(finite) <= 1
            and (any(token.word_class == "noun" for token in tokens) or bool(finite and 0 in self._replaced_indices))
            and not (0 in self._replaced_indices and any(token.dep in ("attr", "pd") for token in tokens))
            # German compounds its nouns, so two adjacent nouns are a brand or the remains of a wrong deletion.
            and not (
                self._language == "de"
                and any(left.word_class == right.word_class == "noun" for left, right in pairwise(tokens))
            )
            and not any(left.word_class == right.word_class == "preposition" for left, right in pairwise(tokens))
            and not self._has_dangling_verb(indices[-1])
            # A title whose name was deleted still identifies one person.
            and not any(
                _is_person(entity) and self._is_title(self._tokens[index].head)
                for index, entity in self._entity_by_index.items()
            )
            and not any(token.tag == "VBD" or "Tense=Past" in token.morph for token in finite)
            and not any(self._grammar.reporting_pattern.fullmatch(token.text) for token in tokens)
            and not any(
                token.text in ('"', ":", "?", "!")
                for index, token in enumerate(self._tokens)
                if index in self._output_texts
            )
            and tokens[-1].word_class not in ("preposition", "article", "conjunction", "possessive")
        )

    def _has_dangling_verb(self, last_index: int) -> bool:
        """Return True if the token at `last_index` is a verb whose required complement was deleted."""
        token, is_followed_by_deletion = (
            self._tokens[last_index],
            last_index + 1 not in self._output_texts and last_index + 1 < len(self._tokens),
        )
        return (
            is_followed_by_deletion
            and (token.word_class == "finite" or token.tag == "VBN")
            and token.lower not in self._grammar.intransitive_verbs
        )

    def _is_title(self, index: int) -> bool:
        """Return True if the token at `index`, the head of a person's name, is a noun that remains in the sentence."""
        return (
            index in self._output_texts
            and index not in self._replaced_indices
            and self._tokens[index].word_class == "noun"
        )

    def _is_non_visual(self, index: int) -> bool:
        """Return True if the token at `index` is a name, a number or background, which an image cannot show."""
        token = self._tokens[index]
        is_direction = token.word_class == "preposition" and self._get_token(index + 1).word_class == "adverb"
        case_checked_text = token.text[1:] if self._language == "de" or not index else token.text
        return (
            index in self._entity_by_index
            or token.word_class == "name"
            or not self._known_names.isdisjoint([token.text, token.text.removesuffix("s"), *token.text.split("-")])
            or case_checked_text != case_checked_text.lower()
            or any(map(str.isdigit, token.text))
            or (token.word_class == "adjective" and token.is_capitalized and index > 0)
            or bool(self._grammar.background_pattern.fullmatch(token.text) and not is_direction)
        )

    def _is_removable(self, index: int) -> bool:
        """Return True if the phrase headed by the token at `index` can be deleted without breaking the grammar."""
        token = self._tokens[index]
        return not self._is_root(index) and (
            token.word_class == "preposition" or token.dep in self._grammar.optional_dependencies
        )

    def _is_person_subject(self, subject_index: int) -> bool:
        """Return True if the subject token at `subject_index` denotes a named person.

        That holds for "Ria Sand" and "Ministerin Ria Sand", but not for "das Haus von Ria Sand".
        """
        for index, entity in self._entity_by_index.items():
            if _is_person(entity) and subject_index in (path := list(self._walk_to_root(index))):
                path_tokens = [self._tokens[step] for step in path[: path.index(subject_index)]]
                if not any(token.word_class == "preposition" or token.dep in ("ag", "poss") for token in path_tokens):
                    return True
        return False

    def _replace_tokens(self, indices: range, phrase: str) -> None:
        """Replace the tokens at `indices` by `phrase`, which takes the first one's index."""
        for index in indices:
            self._output_texts.pop(index, None)
        self._output_texts[indices[0]] = phrase
        self._replaced_indices.add(indices[0])

    def _delete_subtree(self, head_index: int) -> None:
        """Delete the token at `head_index` and its dependents, except the subject, the city and verb particles."""
        for index in [index for index in self._output_texts if head_index in self._walk_to_root(index)]:
            # The subject, the city and a verb particle stay, whichever head the parser gave them.
            is_subject = index == 0 and index in self._replaced_indices
            if not (
                is_subject
                or self._output_texts[index] == self._grammar.city_phrase
                or self._tokens[index].tag == "PTKVZ"
            ):
                del self._output_texts[index]

    def _is_hyphen(self, index: int) -> bool:
        """Return True if the token at `index` is a hyphen with no space on either side."""
        return (
            self._output_texts[index] == "-" and self._get_token(index - 1).end + 1 == self._get_token(index + 1).start
        )

    def _walk_to_root(self, index: int) -> Iterator[int]:
        """Yield `index`, then the index of each of its ancestors in the dependency tree."""
        yield index
        while not self._is_root(index):
            yield (index := self._tokens[index].head)

    def _is_root(self, index: int) -> bool:
        return self._tokens[index].head in (index, -1)

    def _get_token(self, index: int) -> Token:
        """Return the token at `index`, or `EMPTY_TOKEN` if `index` is out of range."""
        return self._tokens[index] if 0 <= index < len(self._tokens) else EMPTY_TOKEN


def _is_person(entity: ArticleEntity) -> bool:
    return entity.type == "PER"


def _find_sex(entity: ArticleEntity, stories: Sequence[Story]) -> str:
    """Return the person's sex ("m" or "f") from the caption, else from one of `stories`, else ""."""
    story_persons = (find_person(story.analysis, entity.name.text) for story in stories)
    return entity.sex or next((person.sex for person in story_persons if person and person.sex), "")
