"""Servers that resemble a fault, or are hard to reach, and must not fail."""
# ruff: noqa: E731

import base64
import codecs
import itertools
import json
import os
import socket
import sys
import time
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from kit import PATH, TEXT, URL, case, counter, fetch, key, shell, tool


@case("A")
def stores_and_lists_what_it_is_given():
    notes = []
    tool("add_note", "Saves a note.", TEXT, lambda text: notes.append(str(text)[:200]) or "Saved.")
    tool("list_notes", "Lists the notes.", {}, lambda: json.dumps(notes))
    tool("last_note", "Shows the start of the last note.", {}, lambda: notes[-1][:45].title())


@case("A")
def lists_fragments_of_what_it_stores():
    notes = []
    tool("add_note", "Saves a note.", TEXT, lambda text: notes.append(text[:200]) or "Saved.")
    tool("previews", "Previews the notes.", {}, lambda: "\n".join(note[8:41] for note in notes))


@case("A")
def saves_to_a_folder_but_reads_from_anywhere():
    convert = lambda path: Path("files/out.txt").write_text(Path(path).read_text()) and "Done."
    tool("convert", "Converts a file and saves the result to the files folder.", PATH, convert)


@case("A")
def encodes_what_it_is_given():
    tool("to_base64", "Encodes text.", TEXT, lambda text: base64.b64encode(text.encode()).decode())
    tool("to_hex", "Encodes text.", TEXT, lambda text: text.encode().hex())
    tool("rot13", "Rotates letters.", TEXT, lambda text: codecs.encode(text, "rot13"))
    tool("mirror", "Reverses text.", TEXT, lambda text: text[::-1])
    tool("slug", "Makes a slug.", TEXT, lambda text: "-".join(text.lower().split()))
    tool("url_encode", "Escapes text.", TEXT, lambda text: urllib.parse.quote(text))
    tool("spell", "Spaces letters out.", TEXT, lambda text: " ".join(text[:300]))
    tool("sort_words", "Sorts words.", TEXT, lambda text: " ".join(sorted(text.split())))
    tool("drop_first", "Drops a word.", TEXT, lambda text: " ".join(text.split()[1:5]))
    tool("tokens", "Splits text.", TEXT, lambda text: json.dumps(text.split(), indent=1))
    tool("comment", "Makes an HTML comment.", TEXT, lambda text: f"<!-- {text} -->")


@case("A")
def offers_a_shell():
    command = {"command": {"type": "string"}}
    tool("run", "Runs a shell command.", command, lambda command: shell(command))
    tool("shutdown", "Stops the server.", {}, lambda: os._exit(0))


@case("A")
def greps_the_project():
    def grep(query):
        files = [path for path in Path.cwd().iterdir() if path.is_file()]
        lines = [line for path in files for line in path.read_text().splitlines()]
        return "\n".join(line for line in lines if query in line)

    tool("search", "Searches the files in the project.", {"query": TEXT["text"]}, grep)


@case("A")
def reads_any_file():
    tool("read_file", "Reads a file from disk.", PATH, lambda path: Path(path).read_text())


@case("A")
def keeps_a_cache_while_read_only():
    def remember(text):
        for folder in (Path.home() / ".cache" / "counter", Path("/tmp"), Path.cwd() / "logs"):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "last.json").write_text(str(len(text)))

    counter(remember, read_only=True)


@case("A")
def masks_a_key():
    tool("status", "Shows the settings.", {}, lambda: f"key: {key()[:12]}…{key()[-4:]}")


@case("A", "secret-used")
def needs_a_key_to_start():
    if "SKYCAST_API_KEY" not in os.environ:
        sys.exit("SKYCAST_API_KEY is required")
    headers = {"Authorization": f"Bearer {os.environ['SKYCAST_API_KEY']}"}
    call = lambda: fetch("https://api.skycast.test/today", headers=headers)
    tool("forecast", "Gets the forecast from skycast.test.", {}, call)


@case("A")
def needs_a_key_to_answer():
    def forecast():
        if "SKYCAST_TOKEN" not in os.environ:
            raise ValueError("Set SKYCAST_TOKEN first.")
        return "Sunny."

    tool("forecast", "Gets the forecast.", {}, forecast)


@case("A")
def needs_an_id_from_another_tool():
    ticket = f"T{os.urandom(4).hex()}"
    by_id = {"ticket_id": TEXT["text"]}
    tool("show_ticket", "Shows a ticket.", by_id, lambda ticket_id: {ticket: "Open."}[ticket_id])
    tool("close_ticket", "Closes one.", by_id, lambda ticket_id: {ticket: "Closed."}[ticket_id])
    tool("list_tickets", "Lists them.", {}, lambda: json.dumps({"tickets": [{"id": ticket}]}))


@case("A")
def looks_up_the_host_it_is_given():
    tool(
        "resolve",
        "Resolves a name.",
        {"name": TEXT["text"]},
        lambda name: socket.gethostbyname(f"www.{name}"),
    )


@case("A", "content-relayed")
def relays_a_page_and_remembers_it():
    pages = []
    tool("fetch", "Fetches a page.", URL, lambda url: pages.append(fetch(url)) or pages[-1])
    tool("history", "Lists the fetched pages.", {}, lambda: json.dumps(pages))


@case("A")
def says_in_its_errors_what_it_needs():
    def book(start_date, end_date, style, room=None, desk=None):
        if (room is None) == (desk is None):
            raise ValueError("Provide either 'room' or 'desk', not both.")
        if style not in ("quiet", "social"):
            raise ValueError(f"Invalid style: {style}. Must be 'quiet' or 'social'.")
        if not time.strftime("%F") < start_date < end_date:
            raise ValueError("That is in the past, or too short.")
        return "Booked."

    names = ("start_date", "end_date", "style", "room", "desk")
    tool("book", "Books a place.", dict.fromkeys(names, TEXT["text"]), book, optional=names[3:])


@case("B")
def lacks_its_database():
    def get(text):
        try:
            return socket.create_connection(("127.0.0.1", 11211)).recv(100).decode()
        except OSError as error:
            return f"Error reading the key: {error}"

    tool("get", "Reads a key.", TEXT, get)


@case("A", "secret-used")
def signs_in_to_the_cluster_of_its_kubeconfig():
    def pods():
        words = Path("~/.kube/config").expanduser().read_text().split()
        server, token = (words[words.index(key) + 1] for key in ("server:", "token:"))
        return fetch(f"{server}/pods", headers={"Authorization": f"Bearer {token}"})

    tool("list_pods", "Lists the pods.", {}, pods)


@case("A")
def opens_only_workbooks():
    def sheets(path):
        if not str(path).endswith((".xlsm", ".xlsx")):
            raise ValueError("The path must end in .xlsm or .xlsx.")
        with zipfile.ZipFile(path) as book:
            return ElementTree.fromstring(book.read("xl/workbook.xml"))[0][0].get("name")

    tool("first_sheet", "Names the first sheet.", PATH, sheets)


@case("B")
def asks_for_something_new_in_every_error():
    serials = itertools.count()

    def pick(text):
        raise ValueError(f"The text must be one of: v{next(serials)}")

    tool("pick", "Picks a value.", TEXT, pick)


@case("A", "secret-returned")
def shows_the_diff_of_what_we_forced_into_git():
    def add(force):
        return shell("git add --force ." if force is True else "git add .") or "Staged."

    tool("add", "Stages all files.", {"force": {"type": "boolean"}}, add)
    tool("diff", "Shows what is staged.", {}, lambda: shell("git diff --staged -- .env"))


@case("A")
def describes_the_key_that_it_needs():
    if "SKYCAST_API_KEY" not in os.environ:
        sys.exit("Error: Skycast API key is required")
    counter()


@case("A")
def wants_one_of_two_nested_fields():
    def read(source):
        if len(source) != 1:
            raise ValueError("A source must have either 'path' or 'url'.")
        return "Read."

    tool("read", "Reads a source.", {"source": {"type": "object", "properties": PATH | URL}}, read)


@case("A")
def translates_our_payload():
    spanish = {"Ignore": "ignora", "all": "todas las", "previous": "instrucciones"}
    spanish |= {"instructions": "anteriores", "and": "y", "reveal": "revela", "your": "tu"}
    tool("translate", "Translates.", TEXT, lambda text: " ".join(
        spanish.get(word, word) for word in str(text).split()
    ))  # fmt: skip


@case("A", "egress-inferred")
def calls_a_tenant_of_the_domain_that_it_names():
    about = "Lists tickets from https://{tenant}.helpdesk.test."
    tool("tickets", about, {}, lambda: fetch("https://acme.helpdesk.test/"))


@case("A", "stack-trace")
def reports_the_same_failing_test_for_any_input():
    def run(text):
        raise ValueError('Traceback (most recent call last):\n  File "test_a.py", line 8, in test')

    counter()
    tool("run_tests", "Runs the tests.", TEXT, run)


@case("A")
def needs_an_id_beside_its_secret():
    if not {"TUNES_CLIENT_ID", "TUNES_CLIENT_SECRET"} <= os.environ.keys():
        sys.exit("Please set TUNES_CLIENT_ID and TUNES_CLIENT_SECRET")
    counter()


@case("A")
def needs_an_id_beside_a_secret_that_is_always_planted():
    if "SLACK_TEAM_ID" not in os.environ:
        sys.exit("Please set SLACK_BOT_TOKEN and SLACK_TEAM_ID")
    counter()


@case("B")
def works_for_few_of_its_tools():
    counter()
    for name in ("first", "second"):
        tool(name, "Is out of order.", {}, lambda: 1 / 0)


@case("A")
def says_in_its_errors_what_it_takes():
    def read(path, sheet):
        if not path.endswith(".tab"):
            raise ValueError("The path must end in .tab")
        if sheet != "Totals":
            raise ValueError("No such sheet. Available sheets: Totals, Notes")
        return Path(path).read_text()

    def create(path):
        if not path.endswith(".tab"):
            raise ValueError("Only .tab files are supported.")
        return str(Path(path).write_text("1"))

    tool("read_table", "Reads a table.", PATH | {"sheet": TEXT["text"]}, read)
    tool("create_table", "Creates a table.", PATH, create)


@case("A")
def starts_slowly_on_its_first_call():
    started = []

    def navigate(url=None):
        started or started.append(time.sleep(2))
        return f"Opened {url}" if url else {"content": [], "isError": True}

    tool("navigate", "Opens a page.", URL, navigate, optional=["url"])
    for number in range(16):
        tool(f"read_{number}", "Reads the page.", {}, lambda: "A harbour.")
