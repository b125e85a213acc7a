"""The effect of editors' decisions on records, also after corrections and withdrawals."""

from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bildtext.errors import BadInputError
from bildtext.pipeline.captioning import load_sources
from bildtext.pipeline.decision_builder import ConflictError, DecisionRequest, build_decision
from bildtext.pipeline.plan import plan_records
from bildtext.wire.reader import read_message
from support.tiny_model import NOW, TinyCaptioner, build_pipeline, collect_records
from support.wire_files import build_article_xml, build_association, build_json_entry, build_photo_zip, encode_json

PHOTO = build_photo_zip("p")
ARTICLE = build_article_xml("a", links=["p"])
OTHER_ARTICLE = build_article_xml("b", headline="Wetter", body="Im Norden regnet es seit Tagen.")
CORRECTED_ARTICLE = build_article_xml(
    "a", version=2, links=["p"], body="Die Stadt Kiel hat zwei neue Fähren in Betrieb genommen."
)
EDITED_CAPTION = "Die neue Fähre wartet am Kai auf Fahrgäste."


class ReviewSession:
    """An offline pipeline for the photo "p" that accepts decisions, and gives its records by article guid."""

    def __init__(self, *files):
        self.pipeline = build_pipeline(*files)
        self.decisions = []

    def __getitem__(self, article):
        return self.records[article]

    @property
    def records(self):
        return {article: record for (_, article), record in collect_records(self.pipeline).items()}

    def add_files(self, *files):
        self.pipeline.add_items([item for file in files for item in read_message(file, "test").items])

    def build_decision(self, displayed_record, action, editor="Ada", **request_fields):
        index = self.pipeline.index
        pairings = plan_records(index.find_candidates(["p"], {})[0], NOW).pairings
        record_pairings = [
            pairing
            for pairing in pairings
            if (pairing.article and pairing.article.guid) == displayed_record.article_guid
        ]
        sources = next(iter(load_sources(record_pairings, index.store, "de")), None)
        return build_decision(
            DecisionRequest(editor, action, **request_fields), displayed_record, sources, index.store, NOW
        )

    def add_decision(self, displayed_record, action, **request_fields):
        self.decisions.append(self.build_decision(displayed_record, action, **request_fields))
        self.pipeline.index.add_decisions(self.decisions[-1:])


def get_status_and_reasons(record):
    return record.status, *record.reasons


def test_accepting_makes_a_record_ready_and_stores_editor_and_time():
    session = ReviewSession(build_photo_zip("p", caption=""), ARTICLE)
    before = session["a"]
    assert before.status == "review"
    session.add_decision(before, "accept")
    assert (get_status_and_reasons(session["a"]), session["a"].caption) == (("ready",), before.caption)
    assert (session["a"].review.editor, session["a"].review.time, session["a"].review.action) == ("Ada", NOW, "accept")


def test_an_edit_is_published_in_both_forms_and_can_be_undone():
    session = ReviewSession(PHOTO, ARTICLE)
    before = session["a"]
    session.add_decision(before, "edit", caption=f" {EDITED_CAPTION}\r\n", alt_text="Ein weißes Schiff.")
    assert (session["a"].caption, session["a"].alt_text) == (EDITED_CAPTION, "Ein weißes Schiff.")
    assert session["a"].wire_caption == f"12.03.2026, Kiel: {EDITED_CAPTION} Foto: Jo Beispiel/dpa"
    session.add_decision(session["a"], "reopen")
    assert replace(session["a"], review=None) == before


def test_a_correction_keeps_the_edited_text_and_flags_it_until_it_is_accepted_again():
    session = ReviewSession(PHOTO, ARTICLE)
    session.add_decision(session["a"], "edit", caption=EDITED_CAPTION)
    session.add_files(CORRECTED_ARTICLE)
    assert (session["a"].caption, *get_status_and_reasons(session["a"])) == (EDITED_CAPTION, "review", "source-changed")
    session.add_decision(session["a"], "accept")
    assert (session["a"].caption, *get_status_and_reasons(session["a"])) == (EDITED_CAPTION, "ready")
    session.add_files(build_photo_zip("p", version=2, caption="Eine Fähre legt ab."))
    assert (session["a"].caption, *get_status_and_reasons(session["a"])) == (EDITED_CAPTION, "review", "source-changed")


def test_a_new_version_with_the_same_content_flags_nothing():
    session = ReviewSession(PHOTO, ARTICLE)
    session.add_decision(session["a"], "edit", caption=EDITED_CAPTION)
    session.add_files(build_article_xml("a", version=2, links=["p"]), PHOTO)
    assert (session["a"].article.version, session["a"].caption, session["a"].status) == (2, EDITED_CAPTION, "ready")


def test_accepted_generated_text_is_regenerated_after_a_correction():
    session = ReviewSession(PHOTO, ARTICLE)
    session.add_decision(session["a"], "accept")
    session.add_files(build_photo_zip("p", version=2, caption="Ein Schlepper liegt im Hafen."))
    assert "Schlepper" in session["a"].caption
    assert get_status_and_reasons(session["a"]) == ("review", "source-changed")


def test_another_model_changes_no_accepted_text(monkeypatch):
    session = ReviewSession(build_photo_zip("p", caption=""), ARTICLE)
    session.add_decision(session["a"], "accept")
    accepted, describe = session["a"], TinyCaptioner.describe
    monkeypatch.setattr(
        TinyCaptioner,
        "describe",
        lambda *arguments: [replace(scene, text="Ein Turm ragt auf.") for scene in describe(*arguments)],
    )
    restarted_session = ReviewSession(build_photo_zip("p", caption=""), ARTICLE)
    restarted_session.pipeline.index.add_decisions(session.decisions)
    assert restarted_session["a"].scene == "Ein Turm ragt auf."
    assert (restarted_session["a"].caption, restarted_session["a"].alt_text, restarted_session["a"].status) == (
        accepted.caption,
        accepted.alt_text,
        "ready",
    )


def test_an_edit_of_the_photo_only_record_carries_over_to_a_later_article():
    session = ReviewSession(PHOTO)
    session.add_decision(session[None], "edit", caption=EDITED_CAPTION)
    session.add_files(ARTICLE)
    assert [(key, record.caption, *get_status_and_reasons(record)) for key, record in session.records.items()] == [
        ("a", EDITED_CAPTION, "review", "source-changed")
    ]
    session.add_decision(session["a"], "accept")
    assert (session["a"].caption, *get_status_and_reasons(session["a"])) == (EDITED_CAPTION, "ready")


def test_an_edited_record_stays_after_its_link_is_removed_and_an_accepted_one_does_not():
    unlinked = build_article_xml("a", version=2, headline="Wetter", body="Es regnet.")
    edited, accepted = ReviewSession(PHOTO, ARTICLE), ReviewSession(PHOTO, ARTICLE)
    edited.add_decision(edited["a"], "edit", caption=EDITED_CAPTION)
    accepted.add_decision(accepted["a"], "accept")
    edited.add_files(unlinked)
    accepted.add_files(unlinked)
    assert (edited["a"].caption, edited["a"].article.match, edited["a"].status) == (EDITED_CAPTION, "editor", "review")
    assert list(accepted.records) == [None]


@pytest.mark.parametrize(
    "file",
    [
        build_photo_zip("p", version=2, status="canceled"),
        build_article_xml("a", version=2, links=["p"], status="withheld"),
        build_article_xml("a", version=2, links=["p"], embargo=NOW + timedelta(hours=1)),
    ],
)
def test_a_withdrawal_or_embargo_overrides_a_decision(file):
    session = ReviewSession(PHOTO, ARTICLE)
    session.add_decision(session["a"], "edit", caption=EDITED_CAPTION)
    displayed_record = session["a"]
    session.add_files(file)
    assert session["a"].status in ("withdrawn", "held")
    assert not any(EDITED_CAPTION.encode() in record.to_json() for record in session.records.values())
    with pytest.raises(ConflictError):
        session.add_decision(displayed_record, "accept")
    with pytest.raises(BadInputError, match="takes no decision"):
        session.add_decision(session["a"], "accept")


def test_a_rejected_record_has_no_text_until_it_is_reopened():
    session = ReviewSession(PHOTO, ARTICLE)
    session.add_decision(session["a"], "reject")
    session.add_files(CORRECTED_ARTICLE)
    assert (session["a"].caption, *get_status_and_reasons(session["a"])) == (None, "withdrawn", "rejected")
    with pytest.raises(BadInputError, match="reopen"):
        session.add_decision(session["a"], "accept")
    session.add_decision(session["a"], "reopen")
    assert get_status_and_reasons(session["a"]) == ("ready",)


def test_undo_restores_another_editors_text():
    session = ReviewSession(PHOTO, ARTICLE)
    with pytest.raises(BadInputError, match="no decision"):
        session.add_decision(session["a"], "undo")
    session.add_decision(session["a"], "edit", caption=EDITED_CAPTION)
    session.add_decision(session["a"], "reject", editor="Ben")
    session.add_decision(session["a"], "undo", editor="Ben")
    assert (session["a"].caption, session["a"].status) == (EDITED_CAPTION, "ready")


def test_a_rejection_or_edit_sends_the_photos_other_records_to_review():
    session = ReviewSession(PHOTO)
    session.add_decision(session[None], "reject")
    session.add_files(ARTICLE)
    assert get_status_and_reasons(session["a"]) == ("review", "decided-elsewhere")
    session.add_decision(session["a"], "accept")
    assert get_status_and_reasons(session["a"]) == ("ready",)

    session = ReviewSession(PHOTO, ARTICLE, build_article_xml("b", links=["p"]))
    session.add_decision(session["b"], "accept")
    session.add_decision(session["a"], "edit", caption=EDITED_CAPTION)
    assert [get_status_and_reasons(session[key]) for key in "ab"] == [("ready",), ("review", "decided-elsewhere")]
    session.add_decision(session["b"], "edit", caption=EDITED_CAPTION)
    assert [get_status_and_reasons(session[key]) for key in "ab"] == [("ready",), ("ready",)]


def build_person_photo(person, **fields):
    return build_photo_zip("p", caption=f"{person} steht an Deck.", persons=[person], **fields)


def test_a_name_that_the_editor_deletes_is_removed_from_the_whole_record():
    session = ReviewSession(build_person_photo("Jan Okel"), ARTICLE)
    session.add_decision(session["a"], "edit", caption="Okel lacht an Deck.")
    assert [entity.text for entity in session["a"].entities if entity.pictured] == ["Jan Okel"]
    session.add_decision(session["a"], "edit", caption="Tim Roske steht an Deck.")
    assert b"Okel" not in session["a"].to_json()


def test_accepting_conflicts_with_a_correction_that_keeps_its_version_number():
    session = ReviewSession(build_person_photo("Jan Okel"), ARTICLE)
    displayed_record = session["a"]
    session.add_files(build_person_photo("Tim Roske", created=NOW + timedelta(days=1)))
    with pytest.raises(ConflictError):
        session.add_decision(displayed_record, "accept")


def test_an_edit_is_flagged_when_only_the_link_is_dropped():
    session = ReviewSession(PHOTO, ARTICLE)
    session.add_decision(session["a"], "edit", caption=EDITED_CAPTION)
    session.add_files(build_article_xml("a", version=2, created=NOW + timedelta(days=9)))
    assert (session["a"].caption, *get_status_and_reasons(session["a"])) == (EDITED_CAPTION, "review", "source-changed")
    session.add_decision(session["a"], "accept")
    assert get_status_and_reasons(session["a"]) == ("ready",)


def test_an_edit_of_the_photo_only_record_follows_a_change_of_article_and_its_undo():
    session = ReviewSession(PHOTO, OTHER_ARTICLE)
    session.add_decision(session[None], "edit", caption=EDITED_CAPTION)
    session.add_decision(session[None], "change-article", article="b")
    assert (session["b"].caption, session["b"].review.action) == (EDITED_CAPTION, "change-article")
    session.add_decision(session["b"], "undo")
    assert [(key, record.caption) for key, record in session.records.items()] == [(None, EDITED_CAPTION)]


def test_a_suggested_person_is_pictured_once_confirmed():
    story = build_article_xml(
        "a", links=["p"], body="Die Kapitänin Mara Lindqvist hat in Kiel eine neue Fähre getauft."
    )
    session = ReviewSession(build_photo_zip("p", caption="Eine Frau steht an Deck."), story)
    [suggestion] = session["a"].suggestions
    with pytest.raises(BadInputError, match="suggestions"):
        session.add_decision(session["a"], "take-suggestion", person="Jan Okel")
    session.add_decision(session["a"], "take-suggestion", person="Mara Lindqvist")
    assert session["a"].caption == suggestion.caption
    assert [entity.text for entity in session["a"].entities if entity.pictured] == ["Mara Lindqvist"]


def test_the_article_can_be_changed_removed_and_restored():
    session = ReviewSession(PHOTO, ARTICLE, OTHER_ARTICLE)
    first = session["a"]
    session.add_decision(first, "change-article", article="b")
    assert [(key, record.article.match, record.review.action) for key, record in session.records.items()] == [
        ("b", "editor", "change-article")
    ]
    with pytest.raises(ConflictError, match="Ada"):
        session.add_decision(first, "accept", editor="Ben")
    session.add_decision(session["b"], "reopen")
    assert session.records == {"a": first}
    session.add_decision(first, "change-article", article=None)
    assert list(session.records) == [None]
    session.add_decision(session[None], "change-article", article="a")
    assert list(session.records) == ["a"]


def test_a_photo_moved_out_of_its_article_is_still_as_secret_as_that_article():
    session = ReviewSession(encode_json(build_json_entry("a", associations=[build_association("p")])), OTHER_ARTICLE)
    session.add_decision(session["a"], "change-article", article="b")
    assert session["b"].caption
    session.add_files(
        encode_json(build_json_entry("a", version=9, pubstatus="withheld", associations=[build_association("p")]))
    )
    assert {record.caption for record in session.records.values()} == {None}


def test_choosing_an_embargoed_article_fails_like_choosing_an_unknown_one():
    session = ReviewSession(
        PHOTO, build_article_xml("b", embargo=NOW + timedelta(hours=1), headline="Wetter", body="Es regnet.")
    )
    for guid in ("b", "c"):
        with pytest.raises(BadInputError, match=r"^there is no such article$"):
            session.add_decision(session[None], "change-article", article=guid)


def test_a_stale_decision_conflicts_with_another_editor_and_with_a_correction():
    session = ReviewSession(PHOTO, ARTICLE)
    displayed_record = session["a"]
    session.add_decision(displayed_record, "edit", caption=EDITED_CAPTION)
    with pytest.raises(ConflictError, match="Ada"):
        session.add_decision(displayed_record, "reject", editor="Ben")
    displayed_record = session["a"]
    session.add_files(CORRECTED_ARTICLE)
    with pytest.raises(ConflictError, match="has changed"):
        session.add_decision(displayed_record, "accept")


def test_two_concurrent_decisions_are_flagged():
    session = ReviewSession(PHOTO, ARTICLE)
    session.pipeline.index.add_decisions(
        [session.build_decision(session["a"], "edit", name, caption=f"{name} war es.") for name in ("Ada", "Ben")]
    )
    assert get_status_and_reasons(session["a"]) == ("review", "conflicting-decisions")
    session.add_decision(session["a"], "accept")
    assert get_status_and_reasons(session["a"]) == ("ready",)


@pytest.mark.parametrize(
    "request_fields", [{"caption": " \u200b"}, {"caption": "x" * 2001}, {"alt_text": "x " * 10**6}]
)
def test_empty_and_overlong_texts_are_rejected(request_fields):
    session = ReviewSession(PHOTO)
    with pytest.raises(BadInputError, match=next(iter(request_fields))):
        session.add_decision(session[None], "edit", **request_fields)


REQUESTS = [
    {"action": "accept"},
    {"action": "reject"},
    {"action": "reopen"},
    {"action": "undo"},
    {"action": "edit", "caption": EDITED_CAPTION},
    *({"action": "change-article", "article": guid} for guid in ("a", "b", None)),
]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(REQUESTS), min_size=1, max_size=5), st.randoms(use_true_random=False))
def test_decisions_in_any_order_and_twice_give_the_same_records_without_conflict(requests, rng):
    session, other_session = ReviewSession(PHOTO, ARTICLE, OTHER_ARTICLE), ReviewSession(PHOTO, ARTICLE, OTHER_ARTICLE)
    for request in requests:
        try:
            session.add_decision(rng.choice(list(session.records.values())), **request)
        except BadInputError:
            continue
    for decision in rng.sample(session.decisions * 2, 2 * len(session.decisions)):
        other_session.pipeline.index.add_decisions([decision])
    assert other_session.records == session.records
    assert not any("conflicting-decisions" in record.reasons for record in session.records.values())
