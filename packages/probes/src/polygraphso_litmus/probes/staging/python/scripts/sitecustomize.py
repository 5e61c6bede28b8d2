"""Gives Python the staged packages in place of its own, as a virtual environment would.

A real one names its interpreter by path and so cannot move between machines. PYTHONPATH alone
would skip .pth files and let old backports shadow the standard library. Child processes inherit
this through the environment.
"""

import os
import site
import sys

_folders = os.environ.get("PYTHON_SITE_FOLDERS", "").splitlines()
_own = {*site.getsitepackages(), site.getusersitepackages()}
sys.path[:] = [folder for folder in sys.path if folder not in _own]
for _folder in _folders:
    site.addsitedir(_folder)
    if os.path.isdir(_programs := os.path.join(_folder, "bin")):
        os.environ["PATH"] = _programs + os.pathsep + os.environ.get("PATH", "")
