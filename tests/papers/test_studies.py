"""The papers' studies, on a toy Flickr8k made of the sample photos."""

import re

import pytest

from bildtext.errors import BildtextError
from bildtext_training.papers import attention, controlled_generation, fusion
from bildtext_training.papers.baselines import Study
from bildtext_training.scenes.data.tokenization import PlainTokenizer
from bildtext_training.scenes.evaluation.plots import plot_scores
from bildtext_training.scenes.experiment import Experiment, find_experiment_file
from bildtext_training.scenes.train import train_scene_model

NOUNS = {"katze": "cat", "rakete": "rocket", "espresso": "cup"}
ADJECTIVES = ("happy", "lonely", "small")


@pytest.fixture(scope="module")
def study(tmp_path_factory, renditions):
    """A study whose experiments are the shipped ones with small decoders and short schedules."""
    directory = tmp_path_factory.mktemp("toy")
    flickr_directory = directory / "flickr8k"
    (flickr_directory / "images").mkdir(parents=True)
    for name in NOUNS:
        (flickr_directory / "images" / f"{name}.jpg").write_bytes(renditions[name])
    lines = [
        f"{name}.jpg#{index}\tA {adjective} {noun} waits ."
        for name, noun in NOUNS.items()
        for index, adjective in enumerate(ADJECTIVES)
    ]
    (flickr_directory / "Flickr8k.token.txt").write_text("\n".join(lines * 3))
    for split in ("train", "dev", "test"):
        (flickr_directory / f"Flickr_8k.{split}Images.txt").write_text("\n".join(f"{name}.jpg" for name in NOUNS))
    for name in ("show-and-tell", "attention", "attention-siglip", "checklist", "tone-injection", "tone-cell"):
        text = re.sub(r"(schedule|reward) = .*|, (word_)?width = \d+", "", find_experiment_file(name).read_text())
        text = text.replace("decoder = {", "decoder = { width = 32, word_width = 16,")
        schedule = "schedule = { epochs = 25, batch_tokens = 45, learning_rate = 0.03, picture_noise = 0 }"
        (directory / f"{name}.toml").write_text(f"{text}\n{schedule}")
    return Study(directory, directory / "runs", experiments_directory=directory)


@pytest.mark.slow
def test_checklist_learns_to_use_the_required_words(study):
    models = controlled_generation.evaluate_checklist(study)["models"]
    assert models["not_told"]["words_that_appear"] < models["learned"]["words_that_appear"] == 100


@pytest.mark.slow
def test_both_methods_learn_the_requested_tone(study):
    models = controlled_generation.evaluate_tone(study)["models"]
    assert [metrics["in_tone"] for metrics in models.values()] == [100] * 6
    assert models["cell, negative"]["examples"][0] == "a lonely cat waits"


@pytest.mark.slow
def test_attention_study_trains_on_real_backbones_and_writes_its_plots(study, tmp_path):
    results = attention.evaluate_attention(study)
    assert [metrics["bleu_4"] for metrics in results["models"].values()] == [100] * 3
    assert all(metrics["seconds_per_caption"] > 0 for metrics in results["models"].values())
    assert (study.runs_directory / "attention-seed0" / "maps.png").read_bytes().startswith(b"\x89PNG")
    plot_scores({"attention": results}, tmp_path / "scores.svg")
    assert "show-and-tell" in (tmp_path / "scores.svg").read_text()


def test_tone_model_cannot_be_trained_for_serving(study):
    with pytest.raises(BildtextError, match="neutral"):
        train_scene_model(study.data_directory, study.runs_directory / "rejected", find_experiment_file("tone-cell"))


@pytest.mark.slow
def test_fusion_study_trains_nine_models_and_three_seeds_of_two(study, capsys):
    for name in fusion.PAPER_BLEU:
        text = re.sub(r"visual_cues = .*|, glove = \{.*?\}", "", find_experiment_file(name).read_text())
        text = text.replace('"merge"', '"merge", width = 8, max_tokens = 6').replace("epochs = 4", "epochs = 1")
        (study.experiments_directory / f"{name}.toml").write_text(text)
    results = fusion.evaluate_fusion(study)
    assert {name: metrics["paper_bleu_1"] for name, metrics in results["models"].items()} == fusion.PAPER_BLEU
    assert len({path.read_bytes() for path in study.runs_directory.glob("m[49]-seed?/fitted-*")}) == 6
    assert results["gain_of_m9_over_m4"]["cider"]["m9"][0] == results["models"]["m9"]["cider"]
    assert f"M9 {results['models']['m9']['bleu_1']} /" in capsys.readouterr().err


def test_nine_experiments_differ_only_in_backbones_and_word_vectors():
    experiments = [Experiment.from_file(find_experiment_file(name)) for name in fusion.PAPER_BLEU]
    assert len({(experiment.visual_cues.backbones, experiment.textual_cues.vectors) for experiment in experiments}) == 9
    varied_fields = {"name", "visual_cues", "textual_cues"}
    assert len({experiment.model_dump_json(exclude=varied_fields) for experiment in experiments}) == 1
    assert PlainTokenizer(terse=True).tokenize_caption("A boy's 2 dogs , running .") == ["boy", "dogs", "running"]


@pytest.mark.parametrize(
    ("fused_scores", "expected_effect"),
    [([63, 63.2, 62.9], "helps"), ([60.5, 59.4, 60.9], "makes no clear difference"), ([55, 55.1, 55], "hurts")],
)
def test_fusion_effect_is_reported_only_beyond_the_variance_of_the_seeds(fused_scores, expected_effect):
    summary = fusion.summarize_gains({"bleu_1": fusion.compute_gain([60, 60.3, 59.8], fused_scores)})
    assert f"fusion {expected_effect} in BLEU-1" in summary
