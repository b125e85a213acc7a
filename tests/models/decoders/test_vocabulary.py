"""The conversion between tokens and text with slots."""

from hypothesis import example, given
from hypothesis import strategies as st

from bildtext.models.decoders.vocabulary import detokenize_sentence, tokenize_sentence


@given(st.lists(st.sampled_from(["ein", "Mann", "übt", ",", "<PER>", "<LOC>", "</>"]), max_size=12))
@example(["ein", "<PER>", ",", "Mann", "</>"])
def test_slots_span_whole_words_for_any_token_sequence(tokens):
    text, slots = detokenize_sentence(tokens)
    assert "<" not in text and "  " not in text
    for slot in slots:
        assert text[slot.start : slot.end] == text[slot.start : slot.end].strip() != ""
        assert text[slot.end] in " ,."


def test_slots_survive_a_round_trip():
    tokens = ["<PER>", "Eine", "Frau", "</>", ",", "die", "<LOC>", "in", "einer", "Stadt", "</>", "steht"]
    text, slots = detokenize_sentence(tokens)
    assert text == "Eine Frau, die in einer Stadt steht."
    slot_texts = [(slot.type, text[slot.start : slot.end]) for slot in slots]
    assert slot_texts == [("PER", "Eine Frau"), ("LOC", "in einer Stadt")]
    assert tokenize_sentence(text, slots) == tokens
