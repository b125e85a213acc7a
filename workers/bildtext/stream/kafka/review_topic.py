"""The format of `wire.reviews`: every editor's decision, keyed by photo guid and retained indefinitely."""

from collections.abc import Sequence

from pydantic import ValidationError

from bildtext.codec import Codec
from bildtext.schema.decisions import Decision
from bildtext.stream.clients import Message, OutgoingMessage

_DECISION_CODEC = Codec(Decision)


def encode_decision(decision: Decision, topic: str) -> OutgoingMessage:
    """Return a message for `topic` with the photo's guid as key and `decision` as JSON value."""
    return OutgoingMessage(topic, decision.photo.encode(), _DECISION_CODEC.to_json(decision))


def decode_decisions(messages: Sequence[Message]) -> tuple[list[Decision], dict[Message, str]]:
    """Return the decisions in `messages`, and an error message for each message that is not a valid decision."""
    decisions, error_messages = [], {}
    for message in messages:
        try:
            decisions.append(_DECISION_CODEC.from_json(message.value or b""))
        except ValidationError as error:
            details = error.errors()[0]
            field_path = ".".join(map(str, details["loc"]))
            error_messages[message] = f"it is no editor's decision: {field_path} ({details['type']})"
    return decisions, error_messages
