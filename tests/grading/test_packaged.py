"""Extensions, images and server.json, through the commands that users run."""

import hashlib
import importlib
import json
import pkgutil

import pytest

from images import registry_pages, serving, write_server_image
from packaged import ADDING_SERVER, manifest, write_zip
from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.probes import staging
from programs import run

pytestmark = pytest.mark.sandbox

NEEDS_SETTINGS = """
import os, sys
assert os.path.isdir(sys.argv[1]) and len(os.environ["ADDER_KEY"]) > 20
"""


@pytest.fixture
def extension(tmp_path):
    data = manifest(
        args=["${__dirname}/server/main.py", "${user_config.folder}"],
        env={"ADDER_KEY": "${user_config.key}"},
        user_config={"folder": {"type": "directory"}, "key": {"sensitive": True}},
    )
    files = {"manifest.json": data, "server/main.py": NEEDS_SETTINGS + ADDING_SERVER}
    return write_zip(tmp_path / "adder.mcpb", files)


def test_an_extension_passes_the_gate(extension):
    done = run("ci", extension, "--no-discover", "--no-lookup", "--min-grade", "A", "--strict")
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_served_listing_is_graded_and_its_bundles_verify(tmp_path, extension):
    pages = {"/adder.mcpb": "/moved.mcpb", "/moved.mcpb": extension.read_bytes()}
    sha = hashlib.sha256(extension.read_bytes()).hexdigest()
    pin = write_server_image(tmp_path / "layout")
    pages |= registry_pages(tmp_path / "layout", "clock")

    def entry(kind, identifier, status="active", **more):
        package = {"registryType": kind, "identifier": identifier, **more}
        return {"server": {"name": kind, "packages": [package]}, "_meta": {"a": {"status": status}}}

    with serving(pages) as (host, _), serving({}) as (unlisted, asked):
        first = [
            entry("mcpb", f"http://{host}/adder.mcpb", fileSha256=sha),
            entry("npm", "gone", "deleted"),
            entry("oci", f"{unlisted}/clock:1.0"),
        ]
        listing = "/v0.1/servers?limit=100&version=latest"
        pages[listing] = json.dumps({"servers": first, "metadata": {"nextCursor": "b"}}).encode()
        last = {"servers": [entry("oci", f"{host}/clock:1.0")]}
        pages[f"{listing}&cursor=b"] = json.dumps(last).encode()
        env = {"LITMUS_DOWNLOAD_HOSTS": f"http://{host}", "LITMUS_CACHE_DIR": f"{tmp_path}/cache"}
        done = run("batch", f"http://{host}", "--out", tmp_path / "out", "--json", env=env)

    outcomes = json.loads(done.stdout)
    assert [(it["line"], it["grade"], it["resolvedVersion"]) for it in outcomes] == [
        (1, "A", f"sha256:{sha}"),
        (3, None, None),
        (4, "A", pin),
    ]
    assert asked == []
    # The servers are gone, so these use the cache.
    assert run("verify", outcomes[2]["bundle"], env=env).stdout.startswith("reproduced")
    assert "not one of your registries" in run("verify", outcomes[0]["bundle"]).stderr
    assert run("check", f"oci/{host}/clock@{pin}", "--index", tmp_path / "out").returncode == 0


def test_a_download_cannot_be_redirected_to_a_private_address(tmp_path):
    with serving({}) as (inner, asked), serving({"/a.mcpb": f"http://{inner}/"}) as (host, _):
        done = run("litmus", f"mcpb/{host}/a.mcpb", env={"LITMUS_DOWNLOAD_HOSTS": f"http://{host}"})
    assert ("is not a public address" in done.stderr, asked) == (True, [])


def test_a_refused_archive_is_explained(tmp_path):
    done = run("litmus", write_zip(tmp_path / "a.mcpb", {"../outside": "x"}))
    assert (done.returncode, "../outside lies outside it" in done.stderr) == (3, True)


def test_every_error_can_be_made_again_from_its_parts():
    """That is how secrets are taken out of one, and how one is pickled."""
    for module in pkgutil.walk_packages(staging.__path__, f"{staging.__name__}."):
        if ".scripts." not in module.name:
            importlib.import_module(module.name)
    kinds = [LitmusError]
    for kind in kinds:
        kinds += kind.__subclasses__()
        assert kind("a", "b", "c").args == ("a", "b", "c")
