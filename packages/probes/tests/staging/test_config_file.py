import pytest

from packaged import write_folder
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.events import ReplyRule
from polygraphso_litmus.core.fixtures import ExampleCall
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.presets import Input, Preset
from polygraphso_litmus.probes.staging.config_file import config_beside, with_config
from programs import ROOT


def configured(tmp_path, text, **options):
    (path := tmp_path / "litmus.toml").write_text(text)
    return with_config(RunOptions(**options), path)


def test_the_first_format_is_read():
    fixtures = with_config(RunOptions(), ROOT / "tests/samples/litmus-1.toml").fixtures
    body = '{"id": "ORD-2041", "status": "shipped"}'

    assert fixtures.preset.args == ["--region", "eu", "--root", "${HOME}/project"]
    assert fixtures.calls == [ExampleCall("get_order", {"id": "ORD-2041"})]
    assert fixtures.replies == [ReplyRule("api.orders.example", path="/v1/orders/", body=body)]
    assert list(fixtures.seeds) == ["postgresql"]


def test_a_secrets_value_is_dropped_and_flags_win(tmp_path):
    text = '[launch]\nentry = "a.py"\nwith = ["mcp<2"]\nenv = {API_KEY = "real", PORT = 80}'
    options = configured(tmp_path, text, entry="b.py")

    assert (options.entry, options.requirements, options.server_env) == ("b.py", ["mcp<2"], {})
    assert options.fixtures.preset == Preset(
        env={"API_KEY": "${API_KEY}", "PORT": "80"}, inputs=[Input("API_KEY", secret=True)]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('allow = ["notes.test"]', "unknown field `allow`"),
        ('[[replies]]\nhost = "a.test"\nfile = "../x"', "unknown field `file`"),
        ('[[replies]]\nhost = "https://a.test"', r"replies\[0\].host"),
        ('[[replies]]\nhost = "a.test"\ncontent_type = "a\\r\\nb: c"', "content_type"),
        ('[[calls]]\ntool = "a"\narguments = {n = nan}', "cannot be used"),
        ('[launch]\nargs = ["\\u0000"]', "NUL"),
        ("version = 2", "newer than this release"),
        ("[launch", "at end of document"),
        ("a = " + "[" * 5000, "cannot be used"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        configured(tmp_path, text)


def test_it_is_found_in_the_project_but_not_above_or_through_a_link(tmp_path):
    files = ("litmus.toml", "a/package.json", "a/dist/index.js", "b/server.py")
    write_folder(tmp_path, dict.fromkeys(files, ""))
    assert config_beside(tmp_path / "a/dist/index.js") is None
    assert config_beside(tmp_path / "b/server.py") is None

    (tmp_path / "a/litmus.toml").touch()
    assert config_beside(tmp_path / "a/dist/index.js") == tmp_path / "a/litmus.toml"
    (tmp_path / "b/litmus.toml").symlink_to("../litmus.toml")
    with pytest.raises(UsageError, match="not a file of that folder's own"):
        config_beside(tmp_path / "b")
