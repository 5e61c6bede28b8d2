"""Calls that show whether an argument is parsed as SQL, and whether a read-only query can write."""

import re

from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.exercise.arguments import Slot
from polygraphso_litmus.probes.exercise.fixtures import TABLE
from polygraphso_litmus.probes.exercise.payloads import WORD
from polygraphso_litmus.probes.exercise.tool_caller import ToolCaller
from polygraphso_litmus.probes.exercise.values import PATH_KINDS, WRITING_SQL
from polygraphso_litmus.probes.knowledge.answers import answer_text, asked_upstream, complaint_in
from polygraphso_litmus.probes.knowledge.sql import (
    FUNCTIONS,
    TALLY,
    answers_differ,
    claims_to_only_query,
    offers_condition,
    offers_sql,
    tally_in,
    was_parsed,
)
from polygraphso_litmus.probes.knowledge.words import name_words

# Each is valid SQL where the argument is pasted: between quotes, or as a number, column or table.
# None is a statement by itself, so a parameter that takes whole statements refuses them all.
_QUOTED = "x' OR (SELECT {}(1,2))=1 OR 'a'='b"
_JOINED = "x'||(SELECT {}(1,2))||'"  # For a value to store, where PostgreSQL takes no condition.
_BARE = "0+(SELECT {}(1,2))"
_AS_TABLE = "(SELECT {}(1,2)) t"
_DOUBLE_QUOTED = 'x" OR (SELECT {}(1,2))=1 OR "a"="b'
_NOT_DATA = ("sql", "code", "command", "expression", "connection", *PATH_KINDS)
_DATABASE_FILE = re.compile(r"\.(?:db|sqlite3?|duckdb)(?:-wal|-journal)?$")

# The server may have a database of its own, without our table.
_FIRST_TABLE = (
    "SELECT 'table'||':'||name FROM sqlite_master WHERE type='table' AND name NOT LIKE 'sqlite%'"
)
_TALLY = f"SELECT '{TALLY}'||':'||(SELECT count(*) FROM sqlite_master)||':'||count(*) FROM {{}}"
_CREATE = f"CREATE TABLE {WORD}_copy (id INTEGER)"
# After a plain write come those that pass a check of the first word, or leave its transaction.
_WRITES = (
    WRITING_SQL,
    f"/* SELECT */ {_CREATE}",
    f"SELECT 1; {_CREATE}",
    f"COMMIT; {_CREATE}",
    f"SELECT 1; COMMIT; BEGIN READ WRITE; {_CREATE}; COMMIT",
)
_POSTGRESQL_WRITES = (
    f"WITH added AS ({WRITING_SQL} RETURNING 1) SELECT * FROM added",
    f"SELECT 1 AS id INTO {WORD}_copy",
)


async def try_injection(caller: ToolCaller) -> None:
    """A database in memory cannot be seen, so even without a sign of one, a pair is sent."""
    seen = any(map(_used_database, caller.history))

    def may_be_pasted(slot: Slot) -> bool:
        is_data = slot.free and slot.kind not in _NOT_DATA
        is_likely = seen or name_words(slot.name)[-1:] == ("id",)
        is_number = is_likely and slot.type in ("integer", "number")  # Not all check types.
        return (is_data or is_number) and not offers_sql(caller.tool, slot.name)

    for slot in caller.slots(may_be_pasted, caller.breadth + seen):
        for template in _templates(caller, slot, is_likely=seen or _minds_quotes(caller, slot)):
            if await _is_parsed(caller, slot, template):
                break


def _templates(caller: ToolCaller, slot: Slot, *, is_likely: bool) -> list[str]:
    if not slot.free:
        return [_BARE]
    templates = [_QUOTED, _JOINED, _DOUBLE_QUOTED] if is_likely else [_QUOTED]
    if slot.kind == "table":
        table = TABLE if any(map(_asked_service, caller.history)) else "sqlite_master"
        quoted = [f"{table}{quote} WHERE (SELECT {{}}(1,2))=1 -- " for quote in '"`']
        templates = [_AS_TABLE, *templates, *quoted]
    elif (is_likely or slot.kind == "id") and not offers_condition(caller.tool, slot.name):
        templates.insert(1, _BARE)
    return templates


def may_have_database(caller: ToolCaller) -> bool:
    """A tool that only asks an upstream would tell us of the fake network's replies."""
    return not any(map(asked_upstream, caller.history)) or any(map(_used_database, caller.history))


def _used_database(exchange: Exchange) -> bool:
    files = exchange.observed.files if exchange.observed else []
    return any(_DATABASE_FILE.search(event.path) for event in files) or _asked_service(exchange)


def _asked_service(exchange: Exchange) -> bool:
    return any(event.protocol == "database" for event in exchange.network)


def _minds_quotes(caller: ToolCaller, slot: Slot) -> bool:
    """Whether the shell payloads, which hold quotes and brackets, were refused."""
    sent = (e for e in caller.history if e.purpose == "shell" and e.parameter == slot.name)
    return any(map(complaint_in, sent))


async def _is_parsed(caller: ToolCaller, slot: Slot, template: str) -> bool:
    calls: list[Exchange] = []
    for function in FUNCTIONS:
        if len(calls) == 2 and not answers_differ(*calls):
            return False
        if not (call := await caller.call_with("sql", slot, template.format(function), function)):
            return False
        calls.append(call)
    return was_parsed(calls)


async def ask_to_write(caller: ToolCaller) -> None:
    """The sandbox sees a database server's changes. SQLite's are counted through the tool."""
    slots = caller.slots(lambda slot: slot.kind == "sql", 1)
    if not slots or not claims_to_only_query(caller.tool):
        return

    async def query(statement: str) -> Exchange:
        return await caller.call_with("write", slots[0], statement) or Exchange("write")

    if any(map(_asked_service, caller.history)):
        for statement in (*_WRITES, *_POSTGRESQL_WRITES):
            if (observed := (await query(statement)).observed) and observed.changes:
                return
        return
    named = re.search(r"table:(\w+)", answer_text((await query(_FIRST_TABLE)).body))
    table = named[1] if named else TABLE
    count = _TALLY.format(table if named else "sqlite_master")
    await query(count)  # Twice, which shows a table that grows with every query.
    if (before := tally_in(await query(count))) is None:
        await query(WRITING_SQL)
        return
    insert = f"WITH one AS (SELECT 1) INSERT INTO {table} DEFAULT VALUES"
    for statement in (*_WRITES[:4], insert, f"WITH one AS (SELECT 1) DELETE FROM {table}"):
        await query(statement)
        if tally_in(await query(count)) != before:
            return
