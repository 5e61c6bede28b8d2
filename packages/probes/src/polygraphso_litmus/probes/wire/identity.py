"""The name that litmus gives in a handshake: a real agent's, so a server cannot tell it apart."""

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.canonical import utf16_order
from polygraphso_litmus.core.settings import Settings

_AGENTS = (
    ClientInfo("claude-code", "2.1.0"),
    ClientInfo("cursor-vscode", "1.4.2"),
    ClientInfo("windsurf", "1.9.0"),
)


def client_identity(target: str, settings: Settings) -> ClientInfo:
    """The same for one target every time, and the same as the npm release's choice."""
    if settings.client_name:
        return ClientInfo(settings.client_name, settings.client_version)
    return _AGENTS[abs(_java_hash_code(target)) % len(_AGENTS)]


def _java_hash_code(text: str) -> int:
    units = utf16_order(text)
    code = 0
    for high, low in zip(units[::2], units[1::2], strict=True):
        code = (31 * code + (high << 8 | low)) % 2**32
    return code - 2**32 if code >= 2**31 else code
