"""A bundle as an attestation sees it: its JSON exactly as it was received."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.record import Record

# One of our types, decoded JSON or a file's path. Only the last two keep a file's exact hash.
BundleSource = Record | Mapping[str, Any] | str | PathLike[str]


def bundle_data(source: BundleSource) -> JsonObject:
    if isinstance(source, Record):
        return source.to_dict()
    data = source if isinstance(source, Mapping) else read_json(Path(source))
    if isinstance(data, Mapping) and "schemaVersion" not in data:
        # What the skill program prints holds the bundle as one member.
        data = data.get("safety", data)
    if not isinstance(data, Mapping):
        raise UsageError(f"{source} is not an evidence bundle.", "Give a file written by --out.")
    return dict(data)
