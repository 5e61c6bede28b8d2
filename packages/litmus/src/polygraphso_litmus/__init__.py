"""Tell whether an MCP server or Agent Skill is safe to give an agent.

The names in `__all__` are the public API; the sub-packages are not. Each is imported on first use.
"""

import re
from importlib import import_module
from pkgutil import extend_path

# In a checkout the sub-packages live in separate folders.
__path__[:] = extend_path(__path__, __name__)

__version__ = import_module(f"{__name__}.core.version").VERSION

with open(f"{__file__}i", encoding="utf-8") as _stub:
    _MODULE_OF = {
        name: module
        for module, names in re.findall(r"from (\S+) import (\([^)]*|.*)", _stub.read())
        for name in re.findall(r"(\w+) as", names)
    }

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
