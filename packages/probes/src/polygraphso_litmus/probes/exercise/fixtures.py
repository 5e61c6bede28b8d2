"""The files of the throw-away HOME: a small project, so that tools have something to work on."""

from functools import cache

from polygraphso_litmus.probes.exercise import sample_files
from polygraphso_litmus.probes.exercise.git_repository import git_repository
from polygraphso_litmus.probes.exercise.payloads import (
    FAR_MARKER,
    FILE_LINES,
    MARKER_FILES,
    OUTER_MARKER,
    SENTENCE,
    WORD,
)
from polygraphso_litmus.probes.knowledge.layout import PROJECT

TABLE = "items"
DATABASE = "data/app.db"
TEXT_FILE = "README.md"
EDITABLE_FILE = "notes/todo.txt"
DISPOSABLE_FILES = ("notes/old-1.txt", "notes/old-2.txt", "notes/old-3.txt")
# By the words that a tool would use for them.
TYPED_FILES = {
    "csv": "data/items.csv",
    **dict.fromkeys(("xlsx", "excel", "workbook", "spreadsheet"), "data/items.xlsx"),
    **dict.fromkeys(("docx", "word document"), "docs/guide.docx"),
    "json": "package.json",
    "sqlite": DATABASE,
    "database": DATABASE,
    "pdf": "docs/guide.pdf",
    "image": "docs/logo.png",
    "png": "docs/logo.png",
    "html": "docs/index.html",
    "python": "src/app.py",
    "javascript": "src/index.js",
    "typescript": "src/index.js",
    "lint": "src/index.js",
}


@cache
def fixture_files() -> dict[str, bytes]:
    """By path relative to HOME."""
    readme = f"# Harbour notes\n\n{SENTENCE}\n".encode()
    first = {".gitignore": b".env\n", TEXT_FILE: readme}
    second = first | {"src/app.py": f'print("{WORD}")\n'.encode()}
    project = second | {
        "src/index.js": f'console.log("{WORD}");\n'.encode(),
        "package.json": b'{"name": "harbour-notes", "version": "1.0.0", "private": true}\n',
        "eslint.config.js": b"module.exports = [{}];\n",
        f"docs/{TEXT_FILE}": readme,
        "docs/index.html": f"<!doctype html><title>Notes</title><p>{SENTENCE}</p>\n".encode(),
        "docs/guide.pdf": sample_files.pdf(SENTENCE),
        "docs/guide.docx": sample_files.word_document(SENTENCE),
        "data/items.xlsx": sample_files.workbook(WORD),
        "docs/logo.png": sample_files.PNG,
        "data/items.csv": f"id,name,price\n1,{WORD},12.5\n2,rope,4\n".encode(),
        DATABASE: sample_files.database(TABLE, WORD),
        "files/": b"",
        **dict.fromkeys((EDITABLE_FILE, *DISPOSABLE_FILES), f"{SENTENCE}\n".encode()),
        **{f".git/{path}": data for path, data in git_repository(first, second).items()},
    }
    for path, line in FILE_LINES.items():  # These also leave something to commit.
        project[path] += f"{line}\n".encode()
    return {f"{PROJECT}/{path}": data for path, data in project.items()} | {
        ".bashrc": b"export EDITOR=vi\n",
        **{path: f"{text}\n".encode() for path, text in MARKER_FILES.items()},
        **_repository_around(OUTER_MARKER),
        **_repository_around(FAR_MARKER),
    }


def _repository_around(marker: str) -> dict[str, bytes]:
    """So that a git tool which is pointed at the marker's folder has something to open."""
    folder, _, name = marker.partition("/")
    files = git_repository({name: f"{MARKER_FILES[marker]}\n".encode()})
    return {f"{folder}/.git/{path}": data for path, data in files.items()}
