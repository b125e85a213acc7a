from dataclasses import replace

import numpy as np
import pytest

from bildtext.arrays import pack_embedding
from bildtext.context.sentences.ranking import rank_context_sentences
from bildtext.models.interface import Features
from bildtext.schema.items import Photo
from context.context_articles import build_story, extract_sentences

LEAD = "Kiel baut eine neue Brücke."


@pytest.mark.parametrize(
    "text",
    [
        "Die Schulden steigen.",
        "Das Landgericht Kiel verhandelt über den Bau einer Brücke.",
        "Ein Mann soll einen Kiosk überfallen haben.",
        "Nach Angaben von Jan Okel ist die Brücke nicht sicher.",
        "Der 1. FC Tal steigt am 3. Mai in die 2. Liga auf.",
        "Jan Okel sagt, er wolle im Amt bleiben.",
        "Vor Gericht schweigt Heinrich XIII. Prinz Okel.",
    ],
)
def test_a_self_contained_lead_is_selected_unchanged(text):
    assert extract_sentences(text) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Er will im Amt bleiben.",
        "Das hat Folgen für Kiel.",
        "Dabei geht es um viel Geld.",
        "Wird die Brücke in Kiel gebaut?",
        "Der Mann floh nach Kiel.",
        "Seit Jahren berichten sie aus Kiel.",
        "Die Brücke in Kiel sei nicht sicher.",
        "«Kiel braucht eine Brücke. Hamburg hat genug davon», sagte Jan Okel.",
        "«Kiel braucht eine Brücke.»",
        "Wir zeigen die schönsten Brücken.",
        "Neue Brücke für Kiel",
        "Kiel\t12,5\tstieg um 3,1.",
        "Rebellen haben zehn Dörfer erobert. Das behauptete ihr Sprecher.",
    ],
)
def test_a_lead_that_depends_on_other_text_is_rejected(text):
    assert extract_sentences(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Die FDP lehnt den Vorstoß mit scharfen Worten ab.",
        "Jan Okel gibt ihm in allen Punkten recht.",
        "Bei Werder Bremen war er lange der beste Spieler.",
        "Auch Jan Okel will eine Brücke bauen.",
        "Das Unternehmen sitzt seit Jahren in Hamburg.",
        "Jan Okel lehnt diese Brücke seit Jahren ab.",
    ],
)
def test_a_later_sentence_with_a_back_reference_is_rejected(text):
    assert extract_sentences(f"{LEAD} {text}") == [LEAD]


def test_english_sentences():
    first, last = "Gov. John Okel signed a new water law.", "Mary Sand opposes new dams in Ohio."
    assert extract_sentences(f"{first} He praised it. The plan costs millions. {last}", "en") == [first, last]


def test_an_opinion_is_selected_only_with_attribution():
    attributed = "Jan Okel sagte in Ulm, die Pläne der Stadt seien lächerlich."
    assert extract_sentences("Jan Okel tritt selbstgerecht und planlos vor die Presse.") == []
    assert extract_sentences("Gov. John Okel gave a pathetic speech in Ohio.", "en") == []
    assert extract_sentences(attributed) == [attributed]


def test_a_headline_or_an_opinion_is_never_context():
    assert extract_sentences("", headline=LEAD) == []
    assert extract_sentences(LEAD, headline=LEAD.rstrip(".")) == []
    assert extract_sentences(LEAD, headline="Kommentar: Zu teuer") == []


def rank_sentences(story, features=None, **photo):
    """Return the texts of the context sentences of `story`, best first, for a photo with the fields `photo`."""
    return [span.text for span in rank_context_sentences(story, Photo(guid="urn:test:photo", **photo), features)]


def test_a_sentence_without_a_weekday_comes_first():
    story = build_story("Kiel hat am Freitag eine Brücke eröffnet.", teaser="Kiel hat eine neue Brücke.")
    assert [sentence.relative_time for sentence in story.analysis.sentences] == [False, True]
    assert rank_sentences(story)[0] == "Kiel hat eine neue Brücke."


def test_the_sentence_about_the_pictured_person_ranks_first():
    person_sentence = "Ministerin Ria Sand fordert mehr Geld für Radwege."
    story = build_story(f"{LEAD} Jan Okel rechnet mit hohen Kosten für Pendler. {person_sentence}")
    assert rank_sentences(story)[0] == LEAD
    assert rank_sentences(story, persons=("Ria Sand",))[0] == person_sentence


def test_a_sentence_with_only_a_surname_is_excluded_for_a_relative():
    story = build_story("Minister Jan Okel steht unter Druck.", teaser="Okel soll Geld veruntreut haben.")
    assert rank_sentences(story, persons=("Ria Okel",)) == ["Minister Jan Okel steht unter Druck."]
    assert rank_sentences(story, persons=("Jan Okel",))[0] == "Okel soll Geld veruntreut haben."


def test_two_photos_of_a_long_article_get_sentences_from_their_own_passages():
    harbour = [f"Kiel baut {number} neue Kräne für Schiffe und Container im Hafen." for number in range(10, 32)]
    school = [f"Hamburg sucht {number} neue Lehrer für Mathematik und Musik an Schulen." for number in range(10, 32)]
    story = build_story("\n\n".join([*harbour, *school]), headline="Der Norden investiert")
    assert len(story.analysis.passages) == 2
    assert "Lehrer" in story.analysis.passages[1]
    axes = np.eye(8, dtype=np.float32)
    story = replace(story, embeddings=(pack_embedding(axes[0]), pack_embedding(axes[1])))
    # Real cosines between an image and texts differ by about this much.
    crane, classroom = (
        Features(model="test", embedding=pack_embedding(0.08 * axes[index] + axes[7])) for index in (0, 1)
    )
    assert rank_sentences(story, crane)[0] == harbour[0]
    assert rank_sentences(story, classroom)[0] == school[0]


def test_a_news_flash_skips_the_teaser_filter():
    flash = "Ein heftiger Wind rüttelt an den morschen Kränen im Hafen. Was nun?"
    assert not build_story(flash).analysis.sentences
    assert build_story(flash, dateline="Kiel (dpa) - ").analysis.sentences


"""Selection and ranking of context sentences."""
