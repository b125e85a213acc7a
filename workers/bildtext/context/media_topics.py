"""Assigns IPTC Media Topics to articles that have none, with a linear classifier over averaged word vectors."""

import re
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import numpy as np

from bildtext.arrays import FloatArray, normalize_vectors, softmax
from bildtext.context.sensitivity import Harm
from bildtext.language.registry import get_data_directory, get_language
from bildtext.language.spacy_models import get_word_vectors
from bildtext.schema.items import Topic

MIN_CONFIDENCE = 0.3
MAX_WORDS = 300

# The vocabulary of 2017 numbers its terms branch by branch: the first number of each, and its top-level topic.
_TOP_LEVEL_BY_FIRST_TERM = {
    2: 1,
    53: 16,
    82: 2,
    139: 3,
    170: 4,
    398: 5,
    418: 6,
    446: 7,
    497: 8,
    509: 9,
    538: 10,
    574: 11,
    657: 12,
}
_TOP_LEVEL_BY_FIRST_TERM |= {710: 13, 768: 14, 822: 15, 1128: 17, 1132: 0}
# Terrorism; crime, justice and disasters; diseases; abuse, addiction and suicide.
_SENSITIVE_TERM_RANGES = (range(53, 56), range(82, 170), range(446, 461), range(803, 808), range(811, 814))
_TOP_LEVEL_BY_HARM: dict[Harm, int] = {"crime": 2, "accident": 3, "illness": 7}
_TERM_QCODE = re.compile(r"medtop:2000(\d{4})")
_TOP_LEVEL_QCODE = re.compile(r"medtop:(0[1-9]|1[0-7])000000")


@dataclass(frozen=True, slots=True)
class TopicModel:
    """Predicts a text's newspaper desk, then its topic among those that the desk covers.

    The last row of each weight matrix is the bias. A language without a desk corpus has one desk that covers all
    topics.
    """

    names: tuple[str, ...]
    topic_weights: FloatArray
    desk_weights: FloatArray
    desk_topics: FloatArray
    """[desks, topics]: the weight of each topic at each desk."""

    def predict_probabilities(self, vector: FloatArray, harms: Collection[Harm] = ()) -> FloatArray:
        """Return the probability of each of the 17 top-level topics, boosting those that correspond to `harms`."""
        inputs = np.append(vector, 1)
        topic_scores = softmax(inputs @ self.topic_weights)
        topic_scores[[_TOP_LEVEL_BY_HARM[harm] - 1 for harm in harms]] *= 4
        scores_by_desk = self.desk_topics * topic_scores
        probabilities: FloatArray = softmax(inputs @ self.desk_weights) @ (
            scores_by_desk / scores_by_desk.sum(axis=1, keepdims=True)
        )
        return probabilities


def classify_topics(text: str, harms: Collection[Harm], language: str) -> tuple[Topic, ...]:
    """Return up to two top-level topics of `text` with a probability of at least `MIN_CONFIDENCE`."""
    vector, model = embed_text(text, language), load_topic_model(language)
    if not vector.any():
        return ()
    probabilities = model.predict_probabilities(vector, harms)
    return tuple(
        Topic(f"medtop:{index + 1:02}000000", model.names[index], round(float(probabilities[index]), 2))
        for index in np.argsort(-probabilities, kind="stable")[:2]
        if probabilities[index] >= MIN_CONFIDENCE
    )


def embed_text(text: str, language: str) -> FloatArray:
    """Return the normalized, position-weighted sum of the vectors of the content words of `text`; zeros if none."""
    words = list(dict.fromkeys(get_language(language).content_word.findall(text)))[:MAX_WORDS]
    # Earlier words weigh more, because news puts the most important facts first.
    weighted_sum = (1 / np.sqrt(10 + np.arange(len(words)))) @ get_word_vectors(language).get_unit_vectors(words)
    vector: FloatArray = normalize_vectors(weighted_sum).astype(np.float32)
    return vector


@cache
def load_topic_model(language: str) -> TopicModel:
    """Return the topic model for `language` that ships with the package, read on first use."""
    with np.load(get_data_directory(language) / "topics.npz") as stored:
        return TopicModel(
            tuple(stored["names"].tolist()), stored["topic_weights"], stored["desk_weights"], stored["desk_topics"]
        )


def get_top_level_topic(qcode: str) -> int:
    """Return the number of the top-level ancestor of the Media Topic `qcode`, from 1 to 17, or 0 if it is unknown."""
    if term := _TERM_QCODE.fullmatch(qcode):
        return list(_TOP_LEVEL_BY_FIRST_TERM.values())[bisect_right(list(_TOP_LEVEL_BY_FIRST_TERM), int(term[1])) - 1]
    return int(top_level[1]) if (top_level := _TOP_LEVEL_QCODE.fullmatch(qcode)) else 0


def is_sensitive_topic(topic: Topic) -> bool:
    """Return True if `topic` is about terrorism, crime, justice, disasters, disease, abuse, addiction or suicide."""
    if term := _TERM_QCODE.fullmatch(topic.qcode):
        return any(int(term[1]) in term_range for term_range in _SENSITIVE_TERM_RANGES)
    return get_top_level_topic(topic.qcode) in _TOP_LEVEL_BY_HARM.values()
