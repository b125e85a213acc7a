"""Loads the selector's examples: press photos, their articles, and the people whom each published caption names."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bildtext import arrays
from bildtext.context.analyser import analyse_articles
from bildtext.errors import BildtextError
from bildtext.language.person_names import PersonName
from bildtext.language.spacy_models import acquire_pipeline
from bildtext.models.interface import Features
from bildtext.models.repository import Backbone
from bildtext.schema.analysis import ArticleEntity, Story
from bildtext.schema.items import Article
from bildtext_training.scenes.data.features import compute_image_embeddings, compute_text_embeddings, track_progress

_INSTITUTION = r"(?:School|Elementary|High|Middle|Charter|Academy|Park|Center|Library|Hall|Ave|Blvd)\b"
_CREDIT = re.compile(r"\([^()]*/[^()]*\)|\b(?:[Pp]hoto (?:by|courtesy|credit)|[Cc]ourtesy of|[Pp]rovided by)\b.*")


@dataclass(frozen=True, slots=True)
class Example:
    """A press photo with its analysed article and its published caption."""

    story: Story
    features: Features | None
    caption: str
    """Used only as the label; it is no input of the selector."""
    caption_people: tuple[str, ...]
    """Found by spaCy alone, so that the labels do not depend on the name finder under test."""

    def is_named_in_caption(self, person: ArticleEntity) -> bool:
        """Return True if the caption has the surname of `person`, other than as part of somebody else's full name."""
        name = PersonName.from_text(person.name.text)
        surname = person.name.text.split()[-2 if name.generation else -1].rstrip(",")
        if " ".join(person.name.text.split()) in self.caption and name.given:
            return True
        same_surname = [
            other for other in map(PersonName.from_text, self.caption_people) if other.surname == name.surname
        ]
        if not name.given:
            return bool(same_surname)
        is_compatible = any(not other.given or other.given[0][0] == name.given[0][0] for other in same_surname)
        return is_compatible or (
            not same_surname and re.search(rf"\b{re.escape(surname)}\b(?! [A-Z])", self.caption) is not None
        )

    @property
    def has_named_person(self) -> bool:
        """Whether the caption names a person who occurs in the article, even one whom the analysis missed."""
        article = self.story.article
        text = f"{article.headline} {article.teaser} {article.body}"
        people = (entity for entity in self.story.analysis.entities if entity.type == "PER")
        names_in_article = (name for name in self.caption_people if " " in name and name in text)
        # Exclude schools and streets that are named after people.
        person_names = (
            name
            for name in names_in_article
            if not re.search(rf"{re.escape(name)} (?:[A-Z]\w+ )?{_INSTITUTION}|{_INSTITUTION}$", f"{text} {name}")
        )
        return any(person_names) or any(map(self.is_named_in_caption, people))


@cache
def load_examples(data_directory: Path) -> list[Example]:
    """Analyse and embed the press photo corpus in `data_directory`, and return one example per photo.

    The first call blocks for minutes; the result is cached. Raises BildtextError if the corpus is missing.
    """
    corpus_directory = data_directory / "news" / "okc"
    if not (corpus_directory / "items.jsonl").is_file():
        raise BildtextError(f"no press photos: {corpus_directory / 'items.jsonl'} is missing")
    with (corpus_directory / "items.jsonl").open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    articles = {
        row["article_id"]: Article(
            guid=row["article_id"],
            language=row["lang"],
            headline=row["headline"],
            teaser=row["lead"] or "",
            body=row["body"],
        )
        for row in rows
    }
    analyses = {
        guid: analyse_articles([articles[guid]])[0] for guid in track_progress(list(articles), "Analysing articles")
    }
    texts = [text for analysis in analyses.values() for text in analysis.passages]
    embedding_by_text = dict(
        zip(texts, map(arrays.pack_embedding, compute_text_embeddings(texts, Backbone(), 0)), strict=True)
    )
    stories = {
        guid: Story(articles[guid], analysis, tuple(embedding_by_text[text] for text in analysis.passages))
        for guid, analysis in analyses.items()
    }
    image_embeddings = compute_image_embeddings([corpus_directory / row["image"] for row in rows], Backbone(), 0)
    captions = [" ".join(_CREDIT.sub("", row["caption"]).split()) for row in rows]
    with acquire_pipeline("en") as nlp:
        docs = nlp.get_pipe("ner").pipe(map(nlp.make_doc, captions))  # type: ignore[attr-defined]
        people = [tuple(re.sub(r"['’]s$", "", ent.text) for ent in doc.ents if ent.label_ == "PERSON") for doc in docs]
    return [
        Example(
            stories[row["article_id"]],
            Features(model="", embedding=arrays.pack_embedding(image_embedding)),
            caption,
            caption_people,
        )
        for row, image_embedding, caption, caption_people in zip(rows, image_embeddings, captions, people, strict=True)
    ]
