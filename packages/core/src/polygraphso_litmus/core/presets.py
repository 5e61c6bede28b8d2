"""Launch settings that come with a target: from its manifest, its image or a file beside it."""

from typing import Literal

from polygraphso_litmus.core.record import Record

InputKind = Literal["string", "number", "boolean", "directory", "file"]


class Input(Record, frozen=True):
    """A value that a server asks its user for."""

    name: str
    kind: InputKind = "string"
    value: str | None = None  # Its default.
    required: bool = False
    secret: bool = False


class Preset(Record, frozen=True):
    """Unlike the caller's own settings, these make no host allowed.

    `${NAME}` stands for an input, and `${HOME}` for the sandbox's HOME. Nothing else is expanded.
    """

    args: list[str] = []  # The caller's arguments replace them.
    env: dict[str, str] = {}
    inputs: list[Input] = []

    def under(self, other: "Preset") -> "Preset":
        """With `other` winning where both say something."""
        inputs = {one.name: one for one in (*self.inputs, *other.inputs)}
        return Preset(other.args or self.args, self.env | other.env, list(inputs.values()))


def placeholder(name: str) -> str:
    return f"${{{name}}}"
