"""Occlusion maps, with the real backbone."""

import io

import pytest
from PIL import Image

from bildtext.models.interface import Scene

pytestmark = pytest.mark.slow


def test_word_map_is_highest_where_the_object_is(in_process_captioner, renditions):
    collage = Image.new("RGB", (448, 448), "grey")
    for name, corner in (("espresso", (0, 0)), ("katze", (224, 224))):
        collage.paste(Image.open(io.BytesIO(renditions[name])).resize((224, 224)), corner)
    collage.save(jpeg := io.BytesIO(), "JPEG")
    scene = Scene(text="A cat and coffee.", language="en", model="", confidence=1, source="phrasebook")
    maps = dict(in_process_captioner.compute_word_maps(jpeg.getvalue(), scene))
    assert list(maps) == scene.text.split()
    assert all(word_map.shape == (7, 7) and word_map.min() >= 0 and word_map.max() <= 1 for word_map in maps.values())
    assert maps["cat"][4:, 4:].mean() > 2 * maps["cat"][:3, :3].mean()
    assert maps["coffee."][:3, :3].mean() > 2 * maps["coffee."][4:, 4:].mean()
