"""JSON serialization of typed values, usually frozen dataclasses, for Kafka and Redis."""

from typing import Annotated

from pydantic import AfterValidator, ConfigDict, TypeAdapter

# Wire text must not reach a log through a validation error.
_CONFIG = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", hide_input_in_errors=True, defer_build=True)


def _reject_null(value: object) -> object:
    if value is None:
        raise ValueError("the value must not be null")
    return value


_NOT_NULL = AfterValidator(_reject_null)


class Codec[Value]:
    """Converts values of one type to and from JSON. `bytes` fields are encoded as base64."""

    def __init__(self, value_type: type[Value]) -> None:
        # `TypeAdapter` rejects `config` for a dataclass but accepts it for a union that contains one.
        self._adapter: TypeAdapter[Value] = TypeAdapter(Annotated[value_type | None, _NOT_NULL], config=_CONFIG)  # type: ignore[arg-type]

    def to_json(self, value: Value) -> bytes:
        """Serialize `value` as UTF-8 JSON."""
        return self._adapter.dump_json(value)

    def from_json(self, data: bytes) -> Value:
        """Parse and validate `data`. Raises `pydantic.ValidationError`, whose message does not quote the input."""
        return self._adapter.validate_json(data)
