"""Comparison of two full names."""

import pytest

from bildtext.language.person_names import PersonName


@pytest.mark.parametrize(
    ("name", "other_name", "expected"),
    [
        ("José Núñez", "Jose Nunez", True),
        ("Ria von der Aue", "von der Aue, Ria", True),
        ("Jan F. Okel", "Jan Okel", True),
        ("Jan F. Okel", "Jan W. Okel", False),
        ("Jan Okel Jr.", "Jan Okel", False),
        ("Okel", "Jan Okel", False),
    ],
)
def test_comparing_names(name, other_name, expected):
    assert PersonName.from_text(name).matches_full_name(PersonName.from_text(other_name)) is expected
