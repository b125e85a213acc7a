"""The selection of phrasebook sentences, and the parsing and fitting of the phrase files."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bildtext.arrays import normalize_vectors
from bildtext.errors import BildtextError
from bildtext.models.decoders.config import RoutingConfig
from bildtext.models.interface import MIN_CONFIDENCE
from bildtext.models.scenes.content_filter import CONTENT_FILTERS
from bildtext.models.scenes.phrasebook import Phrasebook
from bildtext_training.scenes.data.news_photos import Label, NewsPhoto, read_label_rows
from bildtext_training.scenes.phrasebook.claims import fit_claims
from bildtext_training.scenes.phrasebook.phrase_files import PHRASE_FILES, read_phrases

PHRASES, PROBE_TEXTS = read_phrases()
PHRASEBOOK = Phrasebook(
    PHRASES, np.eye(len(PROBE_TEXTS), dtype=np.float32), np.zeros(len(PROBE_TEXTS), np.float32), RoutingConfig()
)


def select_sentence(*probes, true_claims="speaking lectern pair several"):
    """Return the sentence for equal probabilities on `probes`, with the claims in `true_claims` accepted."""
    claim_probabilities = [claim.name in true_claims.split() for claim in PHRASES.claims]
    probabilities = np.array([0] * len(PHRASES.probes) + claim_probabilities, np.float32)
    probabilities[[PROBE_TEXTS.index(probe) for probe in probes]] = 1 / len(probes)
    return PHRASEBOOK.select_sentence(probabilities, "de")


def test_certain_probe_selects_the_most_specific_sentence():
    sentence = select_sentence("a woman speaks at a lectern")
    assert (sentence.text, sentence.confidence) == ("Eine Frau spricht an einem Rednerpult.", 1)


def test_uncertain_detail_selects_the_parent_sentence():
    sentence = select_sentence("a man speaks at a lectern", "a man speaks into a megaphone", "a man speaks on a stage")
    assert sentence.text == "Ein Mann spricht."


def test_circumstance_needs_more_support_than_an_action():
    other_probes = ("a man swims", "a man eats")
    assert select_sentence("a man speaks", "a man speaks on a stage", *other_probes).text == "Ein Mann spricht."
    assert select_sentence("a man speaks", "a man speaks on a stage").text == "Ein Mann spricht."


def test_several_probable_objects_outweigh_one_probable_person():
    sentence = select_sentence("a man swims", "a man eats", "books are seen", "shoes are seen", "bags are seen")
    assert sentence.text in {"Bücher sind zu sehen.", "Schuhe sind zu sehen.", "Taschen sind zu sehen."}
    assert sentence.confidence < MIN_CONFIDENCE


def test_uncertain_subject_selects_person():
    sentence = select_sentence("a man speaks at a lectern", "a woman speaks at a lectern")
    assert sentence.text[: sentence.slots[0].end] == "Eine Person"


def test_uncertain_count_selects_several_and_has_no_slot():
    sentence = select_sentence("two men shake hands", "several people shake hands")
    assert (sentence.text, sentence.slots) == ("Mehrere Personen geben sich die Hand.", ())


def test_subject_only_sentence_is_below_the_minimum_confidence():
    sentence = select_sentence("a man swims", "a man eats", "a man dances")
    assert sentence.text == "Ein Mann ist zu sehen."
    assert sentence.confidence < MIN_CONFIDENCE


@pytest.mark.parametrize(
    ("probe", "true_claims", "text"),
    [
        ("a man speaks at a lectern", "lectern", "Ein Mann ist an einem Rednerpult zu sehen."),
        ("a man speaks at a lectern", "speaking microphone", "Ein Mann spricht an einem Mikrofon."),
        ("a man speaks at a lectern", "outdoors", "Ein Mann ist im Freien zu sehen."),
        ("two men shake hands", "", "Menschen geben sich die Hand."),
        ("many people are gathered", "", "Menschen sind versammelt."),
        ("cranes stand on a building site", "", "Kräne stehen auf einer Baustelle."),
    ],
)
def test_rejected_claim_is_left_out_of_the_sentence(probe, true_claims, text):
    assert select_sentence(probe, true_claims=true_claims).text == text


def test_claim_classifier_is_fitted_to_labels_or_keeps_its_probes():
    rng = np.random.default_rng(0)
    embeddings = normalize_vectors(rng.normal(size=(300, 8)).astype("f"))
    labels = [
        Label(
            photo=NewsPhoto(None, str(row)),
            people=1,
            subject="",
            sentences=(),
            claims={"speaking"} if value > 0 else (),
        )
        for row, value in enumerate(embeddings[:200, 0])
    ]
    claim_probes = rng.normal(size=(4, 8)).astype("f")
    rows, biases = fit_claims(PHRASES.claims[:2], claim_probes, labels, embeddings[:200])
    assert np.mean((embeddings[200:] @ (rows[0] - rows[1]) + biases[0] > 0) == (embeddings[200:, 0] > 0)) > 0.9
    assert (rows[2:] == claim_probes[2:]).all()


@given(st.integers(0, 2**32 - 1), st.floats(0, 30), st.sampled_from(["de", "en"]))
def test_any_embedding_gets_an_allowed_sentence(seed, logit_scale, language):
    [probabilities] = PHRASEBOOK.compute_probabilities(
        np.random.default_rng(seed).normal(0, logit_scale, (1, len(PROBE_TEXTS))).astype("f")
    )
    sentence = PHRASEBOOK.select_sentence(probabilities, language)
    assert sentence.text[0].isupper() and sentence.text.endswith(".") and "@" not in sentence.text
    assert CONTENT_FILTERS[language].is_allowed(sentence.text)
    assert 0 < sentence.confidence < 1.001


def test_tuning_labels_use_phrasebook_texts_and_no_held_out_photo():
    tuning_rows = read_label_rows("tuning.csv")
    assert {text for row in tuning_rows for text in row["sentences"].split("; ")} <= {
        phrase.text["en"] for phrase in PHRASES.sentences
    }
    assert {name for row in tuning_rows for name in row["claims"].split()} == {claim.name for claim in PHRASES.claims}
    assert not {row["photo"] for row in tuning_rows} & {row["photo"] for row in read_label_rows("held_out.csv")}


@pytest.mark.parametrize(
    ("line", "expected_error"),
    [
        ("Nur Deutsch", "expected"),
        ("  Ohne Eltern | Without a parent", "expected"),
        ("~ Anders | Otherwise", "expected"),
        ("Ein Dieb rennt | A thief runs", "may not say"),
        ("@ winkt | @ waves", "about people"),
    ],
)
def test_error_names_the_invalid_line(tmp_path, line, expected_error):
    (tmp_path / PHRASE_FILES[0]).write_text(f"# comment\n{line}\n", encoding="utf-8")
    with pytest.raises(BildtextError, match=f"nobody.txt:2: .*{expected_error}"):
        read_phrases(tmp_path)
