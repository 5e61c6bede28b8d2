import pytest

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.wire.identity import client_identity


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("a", "cursor-vscode"),  # Java's hash codes: 97,
        ("hello", "cursor-vscode"),  # 99162322,
        ("polygenelubricants", "windsurf"),  # -2**31,
        ("\U0001f600", "cursor-vscode"),  # 1772899,
        ("c", "claude-code"),  # and 99.
    ],
)
def test_the_agent_is_chosen_by_the_hash_of_the_target(target, name):
    assert client_identity(target, Settings.from_env({})).name == name


def test_the_settings_override_it():
    settings = Settings.from_env({"LITMUS_CLIENT_NAME": "mine"})
    assert client_identity("a", settings) == ClientInfo("mine", "1.0.0")
