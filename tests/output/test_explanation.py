import io
from dataclasses import replace

import numpy as np
from lxml import html
from PIL import Image

from bildtext.captions.compose import compose_record
from bildtext.output.explanation import ExplanationEntry, render_explanation_page
from bildtext.schema.items import Photo, Place
from bildtext.schema.match import Match
from bildtext.schema.reasons import ADVICE, Reason
from captions.caption_cases import FEATURES, build_scene, build_story

SCENE = build_scene("Eine Frau steht an einem Pult.", "Eine Frau")


def build_entry(caption="Nora Wendt spricht im Rathaus."):
    jpeg = io.BytesIO()
    Image.new("RGB", (60, 40), "teal").save(jpeg, "JPEG")
    photo = Photo(
        guid="photo", caption=caption, persons=("Nora Wendt",), place=Place("Hanau"), rendition=jpeg.getvalue()
    )
    story = build_story("Jena plant ein Stadtfest.")
    record = compose_record(photo, FEATURES, SCENE, story, Match("story", "link"), language="de")
    word_maps = [(word, np.eye(7, dtype=np.float32)) for word in SCENE.text.split()]
    return ExplanationEntry(record, photo, story.article, word_maps)


def test_the_page_has_a_heatmap_for_each_word_and_marks_each_fact_in_its_source():
    entry = build_entry()
    page = html.fromstring(render_explanation_page([entry]))
    assert page.xpath("//figcaption/text()") == SCENE.text.split()
    assert page.xpath("string(//p[@class='caption'])") == entry.record.caption
    assert {"Nora Wendt", "Hanau", "Jena"} <= set(page.xpath("//dd/mark/text()"))
    assert all(url.startswith("data:") for _, _, url, _ in page.iterlinks())


def test_wire_text_is_escaped():
    page = html.fromstring(render_explanation_page([build_entry('Ein Schild zeigt "><script>x</script> an.')]))
    assert not page.xpath("//script")
    assert "<script>x</script>" in page.text_content()


def test_a_held_record_shows_neither_text_nor_image():
    entry = build_entry()
    page = render_explanation_page([replace(entry, record=replace(entry.record, status="held"))])
    assert "Wendt" not in page
    assert "base64" not in page


def test_every_reason_has_advice():
    assert set(ADVICE) == set(Reason)
