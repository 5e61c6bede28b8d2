"""What is read from an image's index and manifest before any layer is fetched."""

import json
import re
from typing import Any

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.staging.fields import string_table, table, tables
from polygraphso_litmus.probes.staging.images.tools import MAX_IMAGE_BYTES, too_large
from polygraphso_litmus.probes.staging.native import this_cpu

MAX_LAYERS = 256


def parsed(raw: bytes) -> JsonObject:
    """With its keys in lower case, and no repeats: skopeo ignores case, and merges repeats."""
    try:
        return table(json.loads(raw, object_pairs_hook=_with_folded_keys))
    except (ValueError, RecursionError):
        raise malformed("a manifest that is not plain JSON") from None


def digest_of(descriptor: JsonObject) -> str:
    digest = string_table(descriptor).get("digest", "")
    if not re.fullmatch("sha256:[0-9a-f]{64}", digest):
        raise malformed("a digest that is not SHA-256")
    return digest


def for_this_machine(index: JsonObject) -> JsonObject:
    """The entry of a multi-platform index that runs here."""
    offered: dict[str, JsonObject] = {}
    for descriptor in tables(index.get("manifests")):
        offered.setdefault(platform_of(table(descriptor, "platform")), descriptor)
    if found := offered.get(f"linux/{this_cpu()}") or offered.get("/"):
        return found
    raise wrong_platform(", ".join(name for name in offered if name != "unknown/unknown"))


def platform_of(fields: JsonObject) -> str:
    return f"{fields.get('os', '')}/{fields.get('architecture', '')}"


def require_fetchable(manifest: JsonObject) -> None:
    layers = tables(manifest.get("layers"))
    if "manifests" in manifest or not 0 < len(layers) <= MAX_LAYERS:
        raise malformed(f"no layers, or more than {MAX_LAYERS}")
    for descriptor in (table(manifest, "config"), *layers):
        digest_of(descriptor)
        if descriptor.get("urls"):
            raise StagingError(
                "The image keeps a part of itself at an address of its own choosing.",
                "Nothing was sent there. Grade a build that holds all of its layers.",
            )
    if sum(size for it in layers if isinstance(size := it.get("size"), int)) > MAX_IMAGE_BYTES:
        raise too_large()


def wrong_platform(offered: str) -> StagingError:
    return StagingError(
        f"The image is for {visible(offered, 200) or 'no platform'}, not linux/{this_cpu()}.",
        "Grade it on such a machine.",
    )


def malformed(what: str) -> StagingError:
    return StagingError(f"The image has {what}.", "Build or save it again.")


def _with_folded_keys(pairs: list[tuple[str, Any]]) -> JsonObject:
    folded = {key.casefold(): value for key, value in pairs}
    if len(folded) < len(pairs):
        raise ValueError
    return folded
