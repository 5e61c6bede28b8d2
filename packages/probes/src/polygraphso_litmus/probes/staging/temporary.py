"""Folders that are gone afterwards, even if litmus is killed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polygraphso_litmus.probes.sandbox.watchdog import watchdog
from polygraphso_litmus.probes.staging.untrusted import remove


@contextmanager
def temporary_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="litmus-"))
    with watchdog(folder):
        try:
            yield folder
        finally:
            remove(folder)
