"""The validation of experiment files."""

import pytest

from bildtext.errors import BildtextError
from bildtext_training.scenes.experiment import Experiment, find_experiment_file


@pytest.mark.parametrize(
    ("replacement", "expected_error"),
    [
        (('"merge"', '"marge"'), "marge"),
        (('"merge"', '"attention"'), "require each other"),
        (('"merge"', '"merge", word_width = 10'), "dimensions is 50, more than the decoder's word width 10"),
        (('"resnet50"', '"resnet50", "resnet50"'), "non-empty and unique"),
        (("epochs =", "text_only_shares = [1], epochs ="), "either epochs"),
    ],
)
def test_error_names_the_incompatible_keys(tmp_path, replacement, expected_error):
    (tmp_path / "invalid.toml").write_text(find_experiment_file("m4").read_text().replace(*replacement))
    with pytest.raises(BildtextError, match=expected_error):
        Experiment.from_file(tmp_path / "invalid.toml")
