"""Calls a build back end in the current folder, as PEP 517 describes.

Usage: build_hook.py requires|wheel OUTPUT_FOLDER BACKEND [BACKEND_PATH...]
"""

import json
import os
import sys
from importlib import import_module


def main(hook: str, output: str, name: str, *backend_path: str) -> None:
    sys.path[:0] = map(os.path.abspath, backend_path)
    module, _, attributes = name.partition(":")
    backend = import_module(module)
    for attribute in filter(None, attributes.split(".")):
        backend = getattr(backend, attribute)
    if hook == "wheel":
        backend.build_wheel(output)
    else:
        needed: list[str] = getattr(backend, "get_requires_for_build_wheel", list)()
        with open(os.path.join(output, "requires.json"), "w") as file:
            json.dump({"requires": list(needed)}, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
