"""Reading a config file from the disk."""

from pathlib import Path

from polygraphso_litmus.audit.discovery.found import UnusableError
from polygraphso_litmus.core.files import decode_text
from polygraphso_litmus.probes.knowledge.config_formats import Document, FormatError, parse_document

MAX_CONFIG_BYTES = 32 * 2**20


def read_document(path: Path) -> Document:
    """Parse a file that is a map, by its suffix. Raises UnusableError."""
    try:
        document = parse_document(read_config_text(path), path.suffix)
    except FormatError as error:
        raise UnusableError(str(error), error.line) from None
    if not isinstance(document.data, dict):
        raise UnusableError("It is not a map of settings.")
    return document


def read_config_text(path: Path) -> str:
    """Raises UnusableError."""
    try:
        if not path.is_file():
            raise UnusableError("It is not a regular file.")
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise UnusableError(f"It is over {MAX_CONFIG_BYTES >> 20} MiB.")
        return decode_text(path.read_bytes())
    except OSError as error:
        raise UnusableError(f"It cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise UnusableError(f"It is not UTF-8 or UTF-16 text (byte {error.start}).") from None
