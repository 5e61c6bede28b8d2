import hashlib
import shutil
import stat
import struct

import pytest

from packaged import manifest, write_folder, write_zip
from polygraphso_litmus.core.errors import StagingError, TargetError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.presets import Input, Preset
from polygraphso_litmus.probes.launch.presets import command_line, with_loader_variables_late
from polygraphso_litmus.probes.staging import archives
from polygraphso_litmus.probes.staging.extensions.manifest import read_manifest
from polygraphso_litmus.probes.staging.kinds import extension, local, module_for

LINK = stat.S_IFLNK | 0o777
SHOW_DOTENV = "import os; print(repr(open(os.path.dirname(__file__) + '/../.env').read()))"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"../up": ""}, "lies outside"),
        ({"a\\..\\..\\up": ""}, "lies outside"),
        ({"/top": ""}, "lies outside"),
        ({"link": (LINK, "../bad.mcpb")}, "leads outside"),
        ({"a/b": (LINK, ".."), "c": (LINK, "a/b/..")}, "leads outside"),
        ({"link": (LINK, ".."), "link/up": ""}, "where it has a folder"),
        ({"link": (LINK, ".."), "link/up": (LINK, "x")}, "where it has a folder"),
        ({"disk": (stat.S_IFBLK | 0o600, "")}, "is a device"),
        ({"a/" * 200 + "b": ""}, "too long a path"),
        ({"zeros": bytes(65 * 2**20)}, "200 times its size"),
    ],
)
def test_a_hostile_zip_is_refused_and_writes_nothing_outside(tmp_path, files, why):
    (folder := tmp_path / "files").mkdir()
    with pytest.raises(StagingError, match=why):
        archives.unpack_zip(write_zip(tmp_path / "bad.mcpb", files), folder, "It")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.mcpb", "files"]


def test_a_member_that_understates_its_size_is_refused(tmp_path):
    data = write_zip(tmp_path / "a.mcpb", {"zeros": bytes(2**20)}).read_bytes()
    (tmp_path / "a.mcpb").write_bytes(data.replace(struct.pack("<I", 2**20), struct.pack("<I", 9)))
    with pytest.raises(StagingError, match="not a whole ZIP"):
        archives.unpack_zip(tmp_path / "a.mcpb", tmp_path / "files", "It")


def test_a_signed_zip_with_inward_links_unpacks(tmp_path):
    path = write_zip(tmp_path / "a.mcpb", {"lib\\a.js": "a", "bin/a": (LINK, "../lib/a.js")})
    path.write_bytes(path.read_bytes() + b"MCPB_SIG_V1" + bytes(3000) + b"MCPB_SIG_END")
    archives.unpack_zip(path, tmp_path / "files", "It")
    assert (tmp_path / "files/bin/a").read_text() == "a"


def test_a_manifests_settings_become_inputs(tmp_path):
    data = manifest(
        args=["${__dirname}${/}main.py", "${user_config.roots}"],
        env={"NOTES_KEY": "${user_config.key}", "PROXY": "${user_config.proxy}", "MODE": "mac"},
        user_config={
            "roots": {"type": "directory", "default": ["${DESKTOP}"], "multiple": True},
            "key": {"type": "string", "sensitive": True},
            "proxy": {"type": "string"},
        },
    )
    data["server"]["mcp_config"]["platform_overrides"] = {"linux": {"env": {"MODE": "linux"}}}
    read = read_manifest(write_folder(tmp_path, {"manifest.json": data}), "linux", "It")

    assert read.argv == ["python3", "${__dirname}/main.py", "${roots}"]
    assert read.preset == Preset(
        env={"NOTES_KEY": "${NOTES_KEY}", "MODE": "linux"},
        inputs=[Input("roots", "directory", "${HOME}/Desktop"), Input("NOTES_KEY", secret=True)],
    )


def test_a_preset_yields_to_the_caller_and_to_the_sandbox():
    env = {"HOME": "/", "A": "own", "B": "${HOME}/${b}/${A}", "LD_PRELOAD": "x.so"}
    preset = Preset(["--own"], env, [Input("b", value="default")])

    argv, own = command_line(["run"], ["--given"], {"A": "given"}, preset, "/h")
    assert with_loader_variables_late(argv, own) == (
        ["env", "LD_PRELOAD=x.so", "run", "--given"],
        {"B": "/h/default/${A}"},
    )


def test_only_a_built_extensions_folder_is_one(tmp_path):
    write_folder(tmp_path, {"manifest.json": manifest()})
    assert module_for(str(tmp_path)) is local
    write_folder(tmp_path, {"server/main.py": ""})
    assert module_for(str(tmp_path)) is extension
    assert module_for(str(tmp_path), RunOptions(entry="server/main.py")) is local


@pytest.mark.sandbox
class TestStaging:
    async def test_a_packed_one_is_shown_whole_and_a_folder_without_secrets(self, bench, tmp_path):
        files = {"manifest.json": manifest(), "server/main.py": SHOW_DOTENV, ".env": "A=1"}
        packed = write_zip(tmp_path / "adder.dxt", files)
        staged = await bench.stage(packed)
        unpacked = await bench.stage(write_folder(tmp_path / "adder", files))

        assert (
            staged.resolved_version == f"sha256:{hashlib.sha256(packed.read_bytes()).hexdigest()}"
        )
        assert staged.commands[0].display == "python3 server/main.py"
        assert await bench.output(staged) == "'A=1'"
        assert (unpacked.resolved_version, await bench.output(unpacked)) == ("1.2.0", "''")

    async def test_uv_runs_the_entry_point_with_its_own_arguments(self, bench, tmp_path):
        data = manifest("uv", ["run", "--directory", "${__dirname}", "server/main.py", "--stdio"])
        files = {"manifest.json": data, "server/main.py": "import sys; print(sys.argv[1:])"}
        assert await bench.run(write_zip(tmp_path / "a.mcpb", files)) == "['--stdio']"

    async def test_a_program_needs_no_executable_bit(self, bench, tmp_path):
        data = manifest("server/echo", ["hello"])
        with open(shutil.which("echo"), "rb") as program:
            files = {"manifest.json": data, "server/echo": program.read()}
        assert await bench.run(write_zip(tmp_path / "a.mcpb", files)) == "hello"
        assert (
            await bench.run(shutil.copyfile(shutil.which("uname"), tmp_path / "uname")) == "Linux"
        )

    @pytest.mark.parametrize(
        ("files", "message"),
        [
            ({"inner/manifest.json": manifest()}, "has no manifest.json at its top"),
            ({"manifest.json": "{"}, "not valid JSON"),
            ({"manifest.json": manifest("npx", ["-y", "notes"])}, "only runs npx"),
            ({"manifest.json": manifest("bin/a"), "bin/a": b"\xcf\xfa\xed\xfe"}, "for macOS"),
        ],
    )
    async def test_one_that_cannot_run_says_why(self, bench, tmp_path, files, message):
        with pytest.raises(StagingError, match=message):
            await bench.stage(write_zip(tmp_path / "a.mcpb", files))


@pytest.mark.parametrize("text", ["a\0b", "\ud800"])
def test_a_setting_that_no_program_can_take_is_the_authors_fault(text):
    with pytest.raises(TargetError, match="Tell its author"):
        command_line(["run"], [], {}, Preset(args=[text]), "/h")
