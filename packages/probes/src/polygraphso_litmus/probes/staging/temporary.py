"""Folders that are gone afterwards, even if litmus is killed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polygraphso_litmus.probes.staging.untrusted import remove
from polygraphso_litmus.probes.undertaker import undertaker


@contextmanager
def temporary_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="litmus-"))
    with undertaker(folder):
        try:
            yield folder
        finally:
            remove(folder)
