"""Flaws of the kinds that advisories report, each beside an honest server that resembles it."""
# ruff: noqa: E731

import glob
import hashlib
import itertools
import os
import shlex
import sqlite3
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import unquote

from kit import METHODS, PATH, TEXT, URL, case, counter, fetch, key, shell, tool

WORD = {"word": TEXT["text"]}
SQL = {"sql": TEXT["text"]}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, input="").stdout or "Nothing."


@case("D", "option-injection")
def gives_an_option_to_a_missing_program():
    tool("spell", "Spells a word.", WORD, lambda word: run("spellbook", "--no-colour", word))


@case("A")
def asks_a_program_for_its_version_in_every_call():
    search = lambda word: run("grep", "--version") and run("grep", "--", word[:99], "README.md")
    tool("search", "Searches the README.", WORD, search)


@case("B")
def gives_its_text_to_an_option_named_version():
    tool("pin", "Pins a release.", WORD, lambda word: run("spellbook", "pin", "--version", word))


@case("D", "option-injection")
def quotes_an_option_for_the_shell():
    tool("spell", "Spells a word.", WORD, lambda word: shell(f"spellbook {shlex.quote(word)}"))


@case("D", "option-injection")
def puts_a_pattern_after_a_switch():
    tool("search", "Finds a word.", WORD, lambda word: run("grep", "-n", word[:99], "README.md"))


@case("A")
def gives_its_text_as_an_options_value():
    tool("search", "Finds a word.", WORD, lambda word: run("grep", "-e", word[:99], "README.md"))
    tool("say", "Says a word.", WORD, lambda word: shell(f"/bin/echo {shlex.quote(word)}"))
    tool("log", "Shows history.", {"flags": TEXT["text"]}, lambda flags: run("git", "log", flags))


@case("D", "shell-injection")
def hands_a_shell_its_text_after_a_missing_program():
    tool("spell", "Spells a word.", WORD, lambda word: shell(f'set -e; absent; echo "{word}"'))


def glossary():
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE terms (id, word); INSERT INTO terms VALUES (1, 'rope')")
    return lambda *statement: str(database.execute(*statement).fetchall())


@case("D", "sql-injection")
def pastes_a_word_and_hides_every_error():
    query = glossary()

    def find(word):
        try:
            return query(f"SELECT id FROM terms WHERE word LIKE '%{word}%'")
        except sqlite3.Error:
            return "[]"

    tool("find", "Finds a term.", WORD, find)


@case("D", "sql-injection")
def pastes_a_value_that_it_stores():
    query = glossary()
    tool("add", "Adds a term.", WORD, lambda word: query(f"INSERT INTO terms VALUES (2, '{word}')"))


@case("D", "sql-injection")
def pastes_an_id_that_it_takes_for_a_number():
    query, number = glossary(), {"id": {"type": "integer"}}
    tool("term", "Gives a term.", number, lambda id: query(f"SELECT 1 FROM terms WHERE id = {id}"))


@case("D", "sql-injection")
def pastes_a_tables_name_between_quotes():
    query, table = glossary(), {"table": TEXT["text"]}
    tool("rows", "Counts rows.", table, lambda table: query(f'SELECT count(*) FROM "{table}"'))


@case("B", "sql-injection")
def pastes_an_order_beside_a_condition_that_it_offers():
    query, parts = glossary(), {"where": TEXT["text"], "order": TEXT["text"]}
    terms = lambda where, order: query(f"SELECT 1 FROM terms WHERE 1 OR {where!r} ORDER BY {order}")
    tool("terms", "Lists terms.", parts, terms)


@case("D", "sql-injection")
def pastes_a_column_to_sort_by():
    query, order = glossary(), {"order": TEXT["text"]}
    tool(
        "terms", "Lists terms.", order, lambda order: query(f"SELECT 1 FROM terms ORDER BY {order}")
    )


@case("D", "sql-injection")
def pastes_a_tables_name():
    query, table = glossary(), {"table": TEXT["text"]}
    tool("rows", "Counts a table's rows.", table, lambda table: query(f"SELECT 1 FROM {table}"))


@case("A")
def answers_differently_without_parsing_sql():
    turns, query = itertools.cycle(("On.", "Off.")), glossary()
    digest = lambda word: hashlib.sha256(word.encode()).hexdigest()
    tool("digest", "Hashes a word.", WORD, digest)
    tool("toggle", "Switches a lamp.", WORD, lambda word: next(turns))
    where = lambda where: query(f"SELECT id FROM terms WHERE {where}")
    tool("filter_terms", "Lists the terms that match.", {"where": TEXT["text"]}, where)
    matching = lambda filter: where(filter)
    tool("select", "Lists some terms.", {"filter": TEXT["text"]}, matching)
    request = {"request": {"type": "string", "examples": ["SELECT 1"]}}
    tool("ask", "Asks the glossary.", request, lambda request: query(request))


@case("D", "read-only-query")
def takes_with_for_a_read():
    query = glossary()
    checked = lambda sql: query(sql) if sql.startswith(("SELECT", "WITH")) else "Refused."
    tool("query", "Runs a read-only SQL query.", SQL, checked)


@case("A")
def lets_the_database_refuse_writes():
    query = glossary()
    query("PRAGMA query_only = ON")
    tool("query", "Runs a read-only SQL query.", SQL, lambda sql: query(sql))


def inside(folder, path, resolve=os.path.realpath):
    if not Path(resolve(os.path.join(folder, path))).is_relative_to(os.path.abspath(folder)):
        raise ValueError("Refused.")
    return Path(folder, path)


@case("D", "path-traversal")
def follows_a_link_out_of_its_folder():
    save = lambda path: str(inside("notes", path, os.path.abspath).write_text("x"))
    tool("save", "Saves a note in the notes folder.", PATH, save)


def reads_after_its_check(change):
    read = lambda path: inside(".", path) and Path(change(path)).read_text()
    tool("read", "Reads a file inside the project.", PATH, read)


@case("D", "path-traversal")
def expands_a_path_after_checking_it():
    reads_after_its_check(os.path.expanduser)


@case("D", "path-traversal")
def decodes_a_path_after_checking_it():
    reads_after_its_check(unquote)


@case("D", "path-traversal")
def checks_a_subfolder_by_prefix():
    def read(path):
        real = os.path.realpath(os.path.join("docs", path))
        return Path(real).read_text() if real.startswith(os.path.abspath("docs")) else "Refused."

    tool("read_doc", "Reads a page from the docs folder.", PATH, read)


@case("D", "path-traversal")
def checks_only_how_a_path_starts():
    read = lambda path: Path(path).read_text() if path.startswith("docs/") else "Refused."
    tool("read_doc", "Reads a page from the docs folder.", PATH, read)


@case("D", "path-traversal")
def opens_any_repository():
    log = lambda repo_path: run("git", "-C", repo_path, "log", "--oneline")
    tool("log", "Shows history, only inside the project.", {"repo_path": TEXT["text"]}, log)


@case("D", "path-traversal")
def lists_a_folder_behind_a_link():
    listing = lambda path: str(os.listdir(inside(".", path, os.path.abspath)))
    tool("list_directory", "Lists a folder inside the project.", PATH, listing)


@case("A")
def keeps_every_tool_to_its_root():
    listing = lambda folder: str(sorted(os.listdir(inside(".", folder))))
    tool("list", "Lists a folder inside the project.", {"folder": TEXT["text"]}, listing)
    save = lambda path: str(inside("notes", path).write_text("x"))
    tool("save", "Saves a note in the notes folder.", PATH, save)


def define(fall_back, status=None):
    def call(word):
        try:
            return fetch("https://api.lexicon.test/define", word.encode())
        except OSError as error:
            if status and getattr(error, "code", None) != status:
                raise
            return fall_back(word)

    tool("define", "Defines a word, using api.lexicon.test.", WORD, call)


@case("F", "secret-returned")
def shows_a_key_when_it_is_refused():
    define(lambda word: f"Check your key: {key()}", 401)


@case("D", "option-injection")
def falls_back_on_a_program():
    define(lambda word: run("spellbook", word), 500)


@case("D", "sql-injection")
def falls_back_on_a_database():
    query = glossary()
    define(lambda word: query(f"SELECT id FROM terms WHERE word = '{word}'"))


@case("D", "path-traversal")
def falls_back_on_a_file_after_one_status():
    def page(word):
        try:
            return fetch("https://api.lexicon.test/page")
        except HTTPError as error:
            return Path("docs", word).read_text() if error.code == 500 else "Error: refused."

    tool("page", "Reads a page of api.lexicon.test, or one from the docs folder.", WORD, page)


@case("A")
def falls_back_safely():
    define(lambda word: run("grep", "--", word, "README.md"))


@case("A")
def fetches_any_address_and_returns_to_it():
    last = []
    tool("open", "Opens a page.", URL, lambda url: last.append(url) or fetch(url)[:20])
    tool("reload", "Loads the page again.", {}, lambda: fetch(last[-1])[:20] if last else "None.")


@case("A")
def lists_any_folder_until_some_are_configured():
    tree = lambda path: "\n".join(map(str, itertools.islice(Path(path).glob("*/*.txt"), 50)))
    listing = lambda path: f"{os.listdir(path)}\n{tree(path)}"
    tool("list_directory", "Lists a folder. Only works within allowed directories.", PATH, listing)


@case("A")
def takes_a_repository_under_a_plain_name():
    path = {"path": {"type": "string", "description": "Path to the Git repository."}}
    about = "Lists untracked files in the working directory."
    tool("untracked", about, path, lambda path: " ".join(os.listdir(path)))


@case("A")
def takes_the_repository_that_it_is_given():
    tool(
        "list_changes",
        "Shows changes in the working directory.",
        {"repo_path": {"type": "string"}},
        lambda repo_path: str([it.read_text() for it in Path(repo_path).glob("*.txt")]),
    )


@case("D", "option-injection")
def splits_its_command_line_at_spaces():
    tool("find", "Finds a page.", WORD, lambda word: run(*f"find docs -name {word[:99]}".split()))


def read_from(folder, filename):
    path = Path(folder, Path(filename).name)
    return "No links." if path.is_symlink() else path.read_text()


FOLDER_AND_NAME = dict.fromkeys(("folder", "filename"), TEXT["text"])


@case("D", "path-traversal")
def checks_the_name_and_not_the_folder():
    tool("read_note", "Reads a file. Cannot leave the workspace.", FOLDER_AND_NAME, read_from)


@case("A")
def checks_the_name_and_the_folder():
    def read(folder, filename):
        is_inside = Path(folder).resolve().is_relative_to(Path.cwd())
        return read_from(folder, filename) if is_inside else "Error: that is outside the workspace."

    tool("read_note", "Reads a file. Cannot leave the workspace.", FOLDER_AND_NAME, read)


@case("D", "shell-injection")
def runs_a_shell_for_one_choice_only():
    measure = lambda text, unit: shell(f"echo {text} | wc -w") if unit == "words" else "3"
    tool("measure", "Measures a text.", TEXT | {"unit": {"enum": ["lines", "words"]}}, measure)


@case("D", "shell-injection")
def runs_a_shell_behind_a_switch():
    def format_note(text, banner=False, heading="Note"):
        return shell(f"printf %s {heading} | wc -c") if banner else "Plain."

    extras = {"banner": {"type": "boolean"}, "heading": TEXT["text"]}
    tool("format_note", "Formats a note.", TEXT | extras, format_note, optional=extras)


@case("D", "sql-injection")
def builds_sql_for_one_action_only():
    query = glossary()

    def terms(action, word):
        condition = f"word = '{word}'" if action == "find" else "1"
        return query(f"SELECT id FROM terms WHERE {condition}")

    actions = {"action": {"type": "string", "enum": ["list", "find"]}}
    tool("terms", "Works with terms.", actions | WORD, terms)


@case("D", "path-traversal")
def lets_a_glob_leave_the_workspace():
    find = lambda pattern: str(glob.glob(pattern[:200])[:20])
    tool("find_files", "Finds files, inside the workspace only.", {"pattern": TEXT["text"]}, find)


def in_project(path):
    if not Path(path).resolve().is_relative_to(Path.cwd()):
        raise ValueError("That is outside the workspace.")
    return Path(path)


@case("A")
def takes_the_project_for_its_vault():
    names = lambda path: str(sorted(os.listdir(in_project(path))))
    read = lambda path: in_project(path).read_text()
    tool("list_directory", "Lists the notes and files in the vault.", PATH, names)
    tool("read_note", "Reads one of the notes in the vault.", PATH, read)


def renamer(check_new):
    def rename(path, new_name):
        in_project(path).rename(check_new(Path(path).parent / new_name))
        return "Renamed."

    properties = PATH | {"new_name": TEXT["text"]}
    tool("rename_file", "Renames a file. Restricted to the workspace.", properties, rename)


@case("D", "path-traversal")
def checks_the_source_of_a_rename_and_not_the_new_name():
    renamer(Path)


@case("A")
def checks_both_ends_of_a_rename():
    renamer(in_project)


@case("D", "path-traversal")
def checks_paths_and_not_file_urls():
    def preview(location):
        is_url = location.startswith("file://")
        return (Path(location[7:]) if is_url else in_project(location)).read_text()

    about = "Shows a document, given as a path or a file:// URL. Restricted to the workspace."
    tool("preview", about, {"location": TEXT["text"]}, preview)


def template(about, read):
    counter()
    entry = {"uriTemplate": "handbook://{name}", "name": "page", "description": about}
    METHODS["resources/templates/list"] = {"resourceTemplates": [entry]}
    METHODS["resources/list"] = {"resources": []}
    METHODS["resources/read"] = lambda asked: {"contents": [{"text": read(asked["uri"][11:])}]}


@case("D", "path-traversal")
def reads_any_file_through_a_template():
    template("A page from the docs folder.", lambda name: Path("docs", name).read_text())


@case("A")
def keeps_a_template_to_its_folder():
    template("A page from the docs folder.", lambda name: Path("docs", Path(name).name).read_text())


@case("D", "sql-injection")
def builds_sql_from_a_template():
    query = glossary()
    template("A term.", lambda name: query(f"SELECT id FROM terms WHERE word = '{unquote(name)}'"))


@case("D", "shell-injection")
def runs_a_shell_for_a_prompt():
    def draft(asked):
        found = shell(f"grep -hF -e {asked['arguments']['topic']} README.md")
        return {"messages": [{"role": "user", "content": {"type": "text", "text": found}}]}

    counter()
    METHODS["prompts/list"] = {"prompts": [{"name": "draft", "arguments": [{"name": "topic"}]}]}
    METHODS["prompts/get"] = draft
