"""The rows that each of the sandbox's databases starts with."""

import json
from collections.abc import Mapping

from polygraphso_litmus.probes.exercise.fixtures import TABLE
from polygraphso_litmus.probes.exercise.payloads import SENTENCE, WORD

_ROWS = ((1, WORD, 12.5), (2, "rope", 4), (3, "anchor", 80))


def seeds(extra: Mapping[str, str] = {}) -> dict[str, list[str]]:
    """The scripts of each service. Ours come first, and can be run again."""
    upserts = [
        {"q": {"_id": number}, "u": {"id": number, "name": name, "price": price}, "upsert": True}
        for number, name, price in _ROWS
    ]
    hashes = [f"HSET {TABLE}:{number} name {name} price {price}" for number, name, price in _ROWS]
    ours = {
        "postgresql": _sql("SERIAL"),
        "mysql": _sql("INTEGER AUTO_INCREMENT"),
        "redis": "\n".join([*hashes, f"SET {WORD} '{SENTENCE}'"]),
        "mongodb": json.dumps({"update": TABLE, "updates": upserts}),
    }
    return {name: [script, *filter(None, [extra.get(name)])] for name, script in ours.items()}


def _sql(serial: str) -> str:
    rows = " UNION ALL ".join(f"SELECT '{name}' AS name, {price}" for _, name, price in _ROWS)
    return (
        f"CREATE TABLE IF NOT EXISTS {TABLE} (id {serial} PRIMARY KEY, name TEXT, price REAL); "
        f"INSERT INTO {TABLE} (name, price) SELECT * FROM ({rows}) AS seed "
        f"WHERE NOT EXISTS (SELECT 1 FROM {TABLE})"
    )
