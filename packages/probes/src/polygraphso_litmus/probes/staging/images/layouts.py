"""Finding the image in an OCI layout, or in what `docker save` writes."""

import json
import os
from pathlib import Path

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.jsontext import JsonObject, parse_json
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.staging.archives import file_digest
from polygraphso_litmus.probes.staging.fields import string_table, strings, table, tables
from polygraphso_litmus.probes.staging.images import manifests
from polygraphso_litmus.probes.staging.images.tools import MAX_IMAGE_BYTES, too_large
from polygraphso_litmus.probes.staging.untrusted import file_inside, text_inside

MARKER = "oci-layout"
_TAG = "org.opencontainers.image.ref.name"
_TYPE = "application/vnd.oci.image"
_MAX_NESTING = 4


def chosen_image(layout: Path, tag: str | None) -> JsonObject:
    """The image's descriptor. A layout that holds several needs the `tag` of one."""
    index = manifests.parsed((text_inside(layout, "index.json") or "").encode())
    entries = tables(index.get("manifests"))
    tagged = {string_table(it, "annotations").get(_TAG, ""): it for it in entries}
    if tag is None and len(entries) > 1 and len(tagged) == 1:  # One image, for several platforms.
        return manifests.for_this_machine(index)
    if tag is None and len({manifests.digest_of(it) for it in entries}) == 1:
        return entries[0]
    if tag in tagged:
        return tagged[tag]
    names = visible(", ".join(filter(None, tagged)), 300)
    raise UsageError(f"The layout's images are: {names or 'none'}.", "Choose one with --entry TAG.")


def manifest_of(layout: Path, descriptor: JsonObject) -> JsonObject:
    """The manifest for this machine, with its keys in lower case."""
    for _ in range(_MAX_NESTING):
        path = blob(layout, descriptor)
        manifest = manifests.parsed((text_inside(path.parent, path.name) or "").encode())
        if "manifests" not in manifest:
            manifests.require_fetchable(manifest)
            return manifest
        descriptor = manifests.for_this_machine(manifest)
    raise manifests.malformed("indexes within indexes")


def blob(layout: Path, descriptor: JsonObject) -> Path:
    digest = manifests.digest_of(descriptor)
    path = _file(layout, f"blobs/{digest.replace(':', '/')}")
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise too_large()
    if file_digest(path) != digest:
        raise manifests.malformed(f"a part that does not match its digest, {digest}")
    return path


def saved_by_docker(folder: Path) -> tuple[Path, list[Path]]:
    """The config and the layers, in the format from before Docker 25."""
    try:
        images = tables(parse_json(text_inside(folder, "manifest.json") or ""))
    except ValueError:
        images = []
    if len(images) != 1:
        raise UsageError(
            f"The archive holds {len(images) or 'no'} container images.",
            "Give what `docker save` writes for one image, or an OCI archive.",
        )
    layers = [_file(folder, name) for name in strings(images[0].get("Layers"))]
    if not 0 < len(layers) <= manifests.MAX_LAYERS:
        raise manifests.malformed(f"no layers, or more than {manifests.MAX_LAYERS}")
    return _file(folder, string_table(images[0]).get("Config", "")), layers


def parts_of(layout: Path, manifest: JsonObject) -> tuple[Path, list[Path]]:
    """The config and the layers."""
    layers = [blob(layout, layer) for layer in tables(manifest.get("layers"))]
    return blob(layout, table(manifest, "config")), layers


def write_layout(folder: Path, config: Path, layers: list[Path]) -> None:
    """A layout of our own around these files, so that no tool reads a stranger's manifest."""
    (blobs := folder / "blobs/sha256").mkdir(parents=True)

    def described(path: Path, kind: str) -> JsonObject:
        digest = file_digest(path)
        if not os.path.lexists(link := blobs / digest.removeprefix("sha256:")):
            link.symlink_to(path.absolute())
        return {"mediaType": f"{_TYPE}.{kind}", "digest": digest, "size": path.stat().st_size}

    manifest = {
        "schemaVersion": 2,
        "config": described(config, "config.v1+json"),
        "layers": [described(layer, f"layer.v1.tar{compression_of(layer)}") for layer in layers],
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    entry = described(folder / "manifest.json", "manifest.v1+json") | {"annotations": {_TAG: "it"}}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (folder / MARKER).write_text('{"imageLayoutVersion": "1.0.0"}')


def compression_of(layer: Path) -> str:
    """The suffix of the layer's media type."""
    with layer.open("rb") as file:
        head = file.read(4)
    return "+gzip" if head[:2] == b"\x1f\x8b" else "+zstd" if head == b"\x28\xb5\x2f\xfd" else ""


def _file(folder: Path, name: str) -> Path:
    if real := file_inside(folder, name):
        return folder.resolve() / real
    raise manifests.malformed(f"no file {visible(name, 100)} of its own")
