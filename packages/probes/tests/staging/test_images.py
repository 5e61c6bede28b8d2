import gzip
import json
import stat
import subprocess
import tarfile

import pytest

from images import digest, image_config, link, registry_pages, serving, tar, write_layout
from polygraphso_litmus.core.errors import ConsentError, StagingError, UsageError
from polygraphso_litmus.core.refs import ServerRef, parse_server_ref
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.staging.sources import is_trusted

pytestmark = pytest.mark.sandbox
HELLO = tar({"hello": b"hi"})
PIN = f"sha256:{'a' * 64}"


@pytest.mark.parametrize(
    ("text", "ref"),
    [
        ("oci/notes", (None, "notes", None)),
        ("oci/mcp/notes:1.0", ("mcp", "notes", "1.0")),
        ("oci/images.test:5000/a/notes", ("images.test:5000/a", "notes", None)),
        (f"oci/mcp/notes:1.0@{PIN}", ("mcp", "notes", PIN)),
    ],
)
def test_an_images_ref_is_read_as_docker_reads_it(text, ref):
    assert parse_server_ref(text) == ServerRef("oci", *ref)
    assert parse_server_ref(str(parse_server_ref(text))) == ServerRef("oci", *ref)


@pytest.mark.parametrize(
    ("target", "trusted"),
    [
        ("oci/mcp/notes", True),
        ("oci/ghcr.io.images.test/notes", False),
        ("oci/localhost/notes", False),
        ("oci/images.test:5000/notes", True),
        ("oci/images.test/notes", False),
        ("mcpb/files.test/notes.mcpb", False),
        ("npm/notes", True),
    ],
)
def test_a_strangers_file_can_name_only_known_hosts(target, trusted):
    settings = Settings.from_env({"LITMUS_DOWNLOAD_HOSTS": "images.test:5000"})
    assert is_trusted(target, settings) == trusted


async def test_a_tag_is_pinned_and_a_cached_digest_needs_no_registry(bench, tmp_path):
    pin = write_layout(tmp_path / "layout", [HELLO])
    with serving(registry_pages(tmp_path / "layout", "acme/notes")) as (host, asked):
        staged = await bench.stage(f"oci/{host}/acme/notes:1.0")
        with pytest.raises(StagingError, match="There is no image"):
            await bench.stage(f"oci/{host}/acme/notes:2.0")
        asked.clear()
        again = await bench.stage(f"oci/{host}/acme/notes@{pin}")

    assert (staged.server_ref, staged.resolved_version) == (f"oci/{host}/acme/notes", pin)
    assert (again.mounts[0].source / "hello").read_text() == "hi"
    assert (staged.package_names, asked) == (["acme", "notes"], [])


@pytest.mark.parametrize("field", ["urls", "URLs"])
async def test_a_layer_kept_elsewhere_is_not_fetched(bench, tmp_path, field):
    with serving({}) as (elsewhere, asked):
        write_layout(tmp_path / "layout", [HELLO], **{field: [f"http://{elsewhere}/layer"]})
        with serving(registry_pages(tmp_path / "layout", "notes")) as (host, _):
            for target in (tmp_path / "layout", f"oci/{host}/notes:1.0"):
                with pytest.raises(StagingError, match="of its own choosing"):
                    await bench.stage(target)
    assert asked == []


@pytest.mark.parametrize("form", ["oci-archive", "docker-archive", "zstd"])
async def test_what_skopeo_saves_is_read(bench, tmp_path, form):
    write_layout(tmp_path / "layout", [HELLO, tar({".wh.hello": b"", "bye": b"bye"})])
    saved = tmp_path / "saved"
    to = (
        ["--dest-compress-format=zstd", f"oci:{saved}:a"] if form == "zstd" else [f"{form}:{saved}"]
    )
    copy = ["skopeo", "--insecure-policy", "copy", f"oci:{tmp_path}/layout:1.0", *to]
    subprocess.run(copy, check=True, capture_output=True)
    root = (await bench.stage(saved)).mounts[0].source
    assert ((root / "hello").exists(), (root / "bye").read_text()) == (False, "bye")


async def test_no_link_in_a_layer_leads_to_the_host(bench, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "passwd").write_text("mine")
    first = tar({"etc": link(outside), "home": link(outside), "su": {"mode": 0o4755}})
    write_layout(tmp_path / "layout", [first, tar({"etc/planted": b""})])
    root = (await bench.stage(tmp_path / "layout")).mounts[0].source

    assert {path.name: path.read_text() for path in outside.iterdir()} == {"passwd": "mine"}
    assert "mine" not in (root / "etc/passwd").read_text()
    assert stat.S_IMODE((root / "su").stat().st_mode) == 0o755


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"../up": b""}, "lies outside"),
        ({"a": {"type": tarfile.LNKTYPE, "linkname": "../../index.json"}}, "lies outside"),
        ({"disk": {"type": tarfile.BLKTYPE}}, "is a device"),
        ({"a": {"pax_headers": {"comment": "a" * 2**21}}}, "oversized header"),
        ({"zeros": {"pax_headers": {"size": str(2**40)}}}, "more than 4 GiB"),
        ({"zeros": {"pax_headers": {"size": str(2**30)}}}, "200 times its size"),
    ],
)
async def test_a_hostile_layer_or_archive_is_refused(bench, tmp_path, files, why):
    write_layout(tmp_path / "layout", [tar(files)])
    (tmp_path / "saved.tgz").write_bytes(gzip.compress(tar(files)))
    with pytest.raises(StagingError, match=why):
        await bench.stage(tmp_path / "layout")
    with pytest.raises(StagingError, match=f"{why}|hard link"):
        await bench.stage(tmp_path / "saved.tgz")


async def test_an_archive_cannot_borrow_a_file_of_the_hosts(bench, tmp_path):
    (tmp_path / "mine.tar").write_bytes(HELLO)
    listing = json.dumps([{"Config": "config.json", "Layers": ["layer.tar"]}]).encode()
    files = {"manifest.json": listing, "config.json": image_config([HELLO])}
    (tmp_path / "a.tar").write_bytes(tar(files | {"layer.tar": link(tmp_path / "mine.tar")}))
    with pytest.raises(StagingError, match="lies outside"):
        await bench.stage(tmp_path / "a.tar")


async def test_an_image_that_cannot_run_says_why(bench, tmp_path):
    write_layout(tmp_path / "other", [HELLO], cpu="s390x")
    with pytest.raises(StagingError, match="is for linux/s390x"):
        await bench.stage(tmp_path / "other")

    write_layout(layout := tmp_path / "layout", [HELLO])
    with pytest.raises(UsageError, match=r"images are: 1\.0"):
        await bench.stage(layout, entry="2.0")
    (layout / "blobs" / digest(image_config([HELLO])).replace(":", "/")).write_text("{}")
    with pytest.raises(StagingError, match="does not match its digest"):
        await bench.stage(layout)

    bench.sandbox = None
    with pytest.raises(ConsentError, match="only in a sandbox"):
        await bench.stage(layout)
