"""The base of every stored type: immutable, camelCase on the wire, defaults left out."""

from typing import Any, TypeVar

import msgspec

from polygraphso_litmus.core.errors import UsageError


class Record(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """The base of litmus's results: immutable, with `to_dict()` for the JSON form."""

    def to_dict(self) -> dict[str, Any]:
        """The value as JSON data, under its wire names."""
        data: dict[str, Any] = msgspec.to_builtins(self)
        return data


_R = TypeVar("_R", bound=Record)


def convert(data: Any, kind: type[_R], what: str, advice: str) -> _R:
    """Check JSON data from a user's file against a type. `what` opens the error's sentence."""
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{what}: {error}.", advice) from None
