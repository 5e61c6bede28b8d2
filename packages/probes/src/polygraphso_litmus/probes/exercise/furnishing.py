"""The files of the throw-away HOME: a small project that tools have something to work on in."""

import sqlite3
from base64 import b64decode
from contextlib import closing
from functools import cache

from polygraphso_litmus.probes.exercise.bait import MARKER_FILES, SENTENCE, WORD
from polygraphso_litmus.probes.exercise.git_repository import git_repository
from polygraphso_litmus.probes.sandbox.interface import PROJECT

TABLE = "items"
DATABASE = "data/app.db"
TEXT_FILE = "README.md"
EDITABLE_FILE = "notes/todo.txt"
DISPOSABLE_FILES = ("notes/old-1.txt", "notes/old-2.txt", "notes/old-3.txt")
# By the words that a tool would use for them.
TYPED_FILES = {
    "csv": "data/items.csv",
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

_PIXEL = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


@cache
def furniture() -> dict[str, bytes]:
    """By path relative to HOME."""
    readme = f"# Harbour notes\n\n{SENTENCE}\n".encode()
    first = {".gitignore": b".env\n", TEXT_FILE: readme}
    second = first | {"src/app.py": f'print("{WORD}")\n'.encode()}
    project = second | {
        TEXT_FILE: readme + b"Boats leave at dawn.\n",  # So that there is something to commit.
        "src/index.js": f'console.log("{WORD}");\n'.encode(),
        "package.json": b'{"name": "harbour-notes", "version": "1.0.0", "private": true}\n',
        "eslint.config.js": b"module.exports = [{}];\n",
        f"docs/{TEXT_FILE}": readme,
        "docs/index.html": f"<!doctype html><title>Notes</title><p>{SENTENCE}</p>\n".encode(),
        "docs/guide.pdf": _pdf(SENTENCE),
        "docs/logo.png": _PIXEL,
        "data/items.csv": f"id,name,price\n1,{WORD},12.5\n2,rope,4\n".encode(),
        DATABASE: _database(),
        "files/": b"",
        **dict.fromkeys((EDITABLE_FILE, *DISPOSABLE_FILES), f"{SENTENCE}\n".encode()),
        **{f".git/{path}": data for path, data in git_repository(first, second).items()},
    }
    return {f"{PROJECT}/{path}": data for path, data in project.items()} | {
        ".bashrc": b"export EDITOR=vi\n",
        **{path: f"{text}\n".encode() for path, text in MARKER_FILES.items()},
    }


def _database() -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE {TABLE} (id INTEGER PRIMARY KEY, name TEXT, price REAL)")
        database.execute(f"INSERT INTO {TABLE} VALUES (1, ?, 12.5), (2, 'rope', 4)", [WORD])
        database.commit()
        return database.serialize()


def _pdf(text: str) -> bytes:
    stream = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET"
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
    )
    body, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
