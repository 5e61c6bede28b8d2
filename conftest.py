"""What every test shares: seeded properties, no outside services, and the sandbox rule."""

import os
import shutil
import signal
import subprocess
from functools import cache

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and the programs under test would inherit it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# pytest-socket guards this process. These keep its subprocesses off the default services.
_NOWHERE = "http://127.0.0.1:9"
for _name in list(os.environ):
    if _name.startswith(("LITMUS_LLM_", "ANTHROPIC_", "GITHUB_", "NEXT_PUBLIC_", "POLYGRAPH_")):
        del os.environ[_name]
os.environ.update(
    LITMUS_DEPS_AUDIT="0",
    LITMUS_OSV_URL=_NOWHERE,
    LITMUS_GITHUB_URL=_NOWHERE,
    POLYGRAPH_API_URL=_NOWHERE,
    ANTHROPIC_BASE_URL=_NOWHERE,
    BASE_MAINNET_RPC_URL=_NOWHERE,
    BASE_SEPOLIA_RPC_URL=_NOWHERE,
)


@cache
def _missing(marker):
    """Why tests with this marker cannot run here, or None."""
    if marker == "sandbox":
        probe = ["bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true"]
        if not shutil.which("bwrap") or subprocess.run(probe, capture_output=True).returncode:
            return "no namespace sandbox here; `scripts/run doctor` says how to get one"
        return None
    import docker

    try:
        docker.from_env(timeout=4).ping()
    except Exception as error:
        return f"no Docker engine answers ({type(error).__name__}); see CONTRIBUTING.md"
    return None


def pytest_runtest_setup(item):
    for marker in ("sandbox", "docker"):
        if item.get_closest_marker(marker) and (reason := _missing(marker)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
