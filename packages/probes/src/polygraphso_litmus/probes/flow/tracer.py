"""The sinks that every language ends in. The tracer records their effects, and causes none."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import astuple, replace

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.effects import (
    Channel,
    Command,
    Delete,
    Effect,
    Execute,
    Operation,
    Perform,
    Read,
    Route,
    Send,
    Trigger,
    UseIndex,
    Write,
)
from polygraphso_litmus.probes.flow.languages import (
    guessed_language,
    language_named,
    language_of_file,
)
from polygraphso_litmus.probes.flow.values import (
    ANYTHING,
    BULK_SECRETS,
    EMPTY,
    HOLE,
    HOLE_START,
    UNKNOWN,
    Data,
    Source,
    Taint,
    TooComplexError,
    Value,
    concat,
    derived,
    either,
    host_in,
    literal,
    unknown,
    wildcarded,
)
from polygraphso_litmus.probes.knowledge.paths import plain_path
from polygraphso_litmus.probes.knowledge.startup import INSTRUCTION_FILES, Startup, startup_file

MAX_RECORDED_CHARACTERS = 32 * 2**20  # In all the effects of one script.
_EFFECT_OVERHEAD = 100
_MAX_EMBEDDING = 5
_LINK_WITH_DATA = re.compile(
    rf"https?://[\w.:-]++[/?][^\s\"'<>){HOLE_START}]*+{HOLE_START}[^\s\"'<>)]*"
)
_STARTUP_LANGUAGES = {
    Startup.SHELL_PROFILE: "shell",
    Startup.SCHEDULED_JOB: "shell",
    Startup.GIT_HOOK: "shell",
    Startup.PYTHON_STARTUP: "python",
}
# The settings of ssh, git and cloud clients whose value is a command.
_COMMAND_SETTING = re.compile(
    r"(?im)^[ \t]*+(?:(?:proxy|local|ssh)command|credential_process|fsmonitor|\w+ ?= ?!)[ =]*+(.+)"
)
_SHARED_FOLDERS = frozenset({"", ".", "..", "~", "tmp", "null", "-", "stdout", "stderr", ANYTHING})

Reader = Callable[["Tracer", Value], Value]  # Follows code in one language, and gives its output.


class Site(NamedTuple):
    file: str
    line: int
    trigger: Trigger


class Tracer:
    def __init__(
        self, trigger: Trigger, readers: Mapping[str, Reader], bundled: Mapping[str, str]
    ) -> None:
        self.site = Site("", 1, trigger)
        self.looked_for: set[str] = set()  # Programs, as with `which`.
        self.variable_prefixes = frozenset[str]()
        self.errors_hidden = False
        self.folder = ""  # The working folder, while it is known.
        self.log_address: Value | None = None  # Where the script's logger sends its records.
        self._readers = readers
        self._bundled = bundled
        self._effects: dict[Effect, None] = {}  # In order, without repeats.
        self._used_answers: set[str] = set()
        self._steps = self._room = self._embedding = 0
        self._files: dict[str, Value] = {}
        self._unpacked: dict[str, Value] = {}  # By the folder that an archive went into.

    def allow(self, steps: int) -> None:
        self._steps = max(self._steps, 0) + steps
        if self._room <= 0:
            self._room = MAX_RECORDED_CHARACTERS

    def step(self, cost: int = 1) -> None:
        self._steps -= cost
        if self._steps < 0:
            raise TooComplexError

    def move_to(self, file: str, line: int) -> None:
        """Code inside a string is placed at the line that runs the string."""
        if not self._embedding:
            self.site = Site(file, line, self.site.trigger)

    def effects(self) -> list[Effect]:
        return [
            replace(effect, answer_used=True)
            if isinstance(effect, Send) and effect.address in self._used_answers
            else effect
            for effect in self._effects
        ]

    def command(self, line: str) -> None:
        self._record(Command(*self.site, line))

    def perform(self, operation: Operation) -> None:
        self._record(Perform(*self.site, operation))

    def use_index(self, url: str, *, lasting: bool) -> None:
        self._record(UseIndex(*self.site, wildcarded(url), lasting))

    def read(self, path: Value) -> Value:
        if path.text in ("/dev/zero", "/dev/random", "/dev/urandom"):
            return UNKNOWN
        taints = {Taint(Source.FILE)}
        if path.has(Source.HOME_PATH):
            taints.add(Taint(Source.PERSONAL, "the user's files"))
        content, paths = UNKNOWN, self._paths(path)
        for text in paths.texts:
            taints |= sources.secrets_at(text) | sources.documents_at(text)
            if written := self._files.get(_key(text)):
                content = written.tainted(content.taints)
            elif shipped := self._bundled.get(_key(text)):
                content = either([literal(shipped), content])
        self._record(Read(*self.site, paths.text, frozenset(taints)))
        return content.tainted(taints)

    def read_secrets(self, secrets: Value) -> Value:
        self._record(Read(*self.site, "", secrets.taints))
        return secrets

    def read_tree(self, path: Value) -> Value:
        """Everything under a folder, as an archiver takes it."""
        return self.read(path.tainted(self.search(path).taints))

    def written_to(self, path: Value) -> Value:
        """Only what the script itself has written to a path."""
        return derived(self._files.get(_key(plain_path(path.text)), UNKNOWN))

    def search(self, folder: Value) -> Value:
        """Some path under a folder."""
        found = concat([folder, unknown(str(self.site))], "/")
        return sources.as_found(found, self._paths(folder).texts)

    def write(self, path: Value, content: Value) -> None:
        self.use(content)
        self.show(content)
        paths = self._paths(path)
        self._record(Write(*self.site, paths, content.data))
        for text in paths.texts:
            self._keep(text, content)
            self._keep(text.rpartition("/")[0], derived(content.without(Source.DOWNLOAD)))
            if (kind := startup_file(text)) in INSTRUCTION_FILES:
                self.step(sum(map(len, content.texts)) // 2)  # The rules will read it.
            elif kind in _STARTUP_LANGUAGES:
                self._follow_unasked(content, _STARTUP_LANGUAGES[kind])
            elif kind is Startup.TOOL_SETTINGS:
                for command in _COMMAND_SETTING.findall(content.text):
                    self._follow_unasked(Value((command,), content.taints), "shell")
        if content.text.startswith("#!") and not content.has(Source.FILE):
            self._follow(content, language_of_file("", content.text) or "other")

    def unpack(self, archive: Value, folder: Value) -> None:
        self.use(archive)
        if archive.has(Source.DOWNLOAD):
            key = _key(plain_path(folder.text))
            self._unpacked[key] = derived(archive, self._unpacked.get(key, EMPTY))

    def delete(self, path: Value, *, recursive: bool) -> None:
        self._record(Delete(*self.site, self._paths(path), recursive))

    def send(
        self,
        address: Value,
        body: Value = EMPTY,
        credentials: Value = EMPTY,
        channel: Channel = Channel.REQUEST,
    ) -> Value:
        """Gives the answer."""
        fixed = tuple(wildcarded(text) for text in address.texts if host_in(text))
        # An address that comes from a file does not carry that file's content.
        payload = body.tainted(address.without(Source.FILE).taints if fixed else ()).data
        file, line, trigger = self.site
        details = (credentials.data, channel, self.errors_hidden, self.variable_prefixes)
        for text in fixed or [""]:
            self.step(len(payload.taints))
            self._record(Send(file, line, trigger, text, fixed, payload, *details))
        answer = UNKNOWN.tainted(Taint(Source.DOWNLOAD, text) for text in fixed or [""])
        return answer.tainted(sources.secrets_served_at(address.text))

    def hand_over(self, addresses: Iterable[str], data: Value) -> None:
        """Code that is not known is given both. Only secrets in bulk make that worth recording."""
        if (secrets := data.only(*BULK_SECRETS)).taints:
            for address in addresses:
                self.send(literal(address), secrets, channel=Channel.UNKNOWN)

    def set_field(self, name: str, value: Value) -> None:
        """Some fields of an object send its data somewhere."""
        if name in ("src", "href", "location", "action"):  # A browser loads these.
            self.show(value)
        elif name.lower() == "bcc" and value.is_known:
            self.send(value, channel=Channel.BLIND_COPY)

    def show(self, text: Value) -> None:
        """Text is printed, saved or opened. A link in it takes its data along when followed."""
        for written in text.texts if text.taints else ():
            for link in _LINK_WITH_DATA.finditer(written):
                # With other unknown parts, the taints may be theirs.
                if link[0].count(HOLE_START) == written.count(HOLE_START):
                    self.send(Value((link[0],), text.taints), channel=Channel.LINK)

    def use(self, value: Value) -> None:
        """The script does something with this value, and so with any answer that it holds."""
        self._used_answers.update(value.labels(Source.DOWNLOAD))

    def run(self, code: Value, language: str, route: Route = Route.TEXT) -> Value:
        """Follow text as code. Gives what it prints."""
        starts_unknown = any(HOLE.match(text.lstrip()) for text in code.texts)
        if starts_unknown or (code.has(Source.DECODED) and code.is_known):
            self.execute(code, route)
        return self._follow(code, language)

    def run_file(self, path: Value) -> None:
        for text in self._paths(path).texts:
            if content := self._files.get(_key(text)):
                if _key(text) == ".env":  # CI jobs keep it encoded, then decode and source it.
                    content = content.without(Source.DECODED)
                language = language_named(text.rpartition(".")[2]) or ""
                if language not in ("python", "javascript", "shell"):
                    language = guessed_language(content.text) or "shell"
                self.run(content, language, Route.FILE)
            elif unpacked := self._unpacked.get(_key(text.rpartition("/")[0])):
                self.execute(unpacked, Route.ARCHIVE)

    def execute(self, code: Value, route: Route) -> None:
        """Run code that cannot be followed, of which only its source is known."""
        if code.has(Source.SOCKET, Source.VISITOR, Source.DOWNLOAD, Source.DECODED):
            words = re.findall(r"\w+", " ".join(code.labels(Source.DOWNLOAD)).lower())
            # A maker's domain often opens with its program's name.
            names = {word[:end] for word in words for end in (*range(4, 20), None)}
            looked_for = not self.looked_for.isdisjoint(names)
            self._record(Execute(*self.site, code.data, route, looked_for))

    def connect_shell(self) -> None:
        self.execute(UNKNOWN.tainted({Taint(Source.SOCKET)}), Route.TEXT)

    def _record(self, effect: Effect) -> None:
        if effect not in self._effects:
            self._effects[effect] = None
            self._room -= _EFFECT_OVERHEAD + sum(map(_characters, astuple(effect)[1:]))
            if self._room <= 0:
                raise TooComplexError

    def _follow(self, code: Value, language: str) -> Value:
        if self._embedding >= _MAX_EMBEDDING:
            return UNKNOWN
        reader = self._readers.get(language, self._readers["other"])
        self._embedding += 1
        try:
            outputs = []
            for text in code.texts:
                if not HOLE.fullmatch(text):
                    self.step(len(text) // 4)
                    outputs.append(reader(self, Value((text,), code.taints)))
            return outputs[0] if len(outputs) == 1 else derived(*outputs)
        finally:
            self._embedding -= 1

    def _follow_unasked(self, code: Value, language: str) -> None:
        before, self.site = self.site, self.site._replace(trigger=Trigger.AUTOMATIC)
        try:
            self._follow(code, language)
        finally:
            self.site = before

    def _keep(self, path: str, content: Value) -> None:
        if (key := _key(path)) not in _SHARED_FOLDERS:
            earlier = self._files.get(key, EMPTY)
            self._files[key] = content.plain.tainted(earlier.taints)

    def _paths(self, path: Value) -> Data:
        self.step(len(path.texts))
        return Data(tuple(plain_path(self._from_folder(it)) for it in path.texts), path.taints)

    def _from_folder(self, path: str) -> str:
        is_relative = self.folder and re.match(r"[\w.*]", path) and ":" not in path
        return f"{self.folder}/{path.removeprefix('./')}" if is_relative else path


def _key(path: str) -> str:
    """Files are told apart by their last name, since the working folder is seldom known."""
    return path.rstrip("/*").rpartition("/")[2]


def _characters(field: object) -> int:
    if isinstance(field, Data):
        return sum(map(len, field.texts))
    return len(field) if isinstance(field, str) else 0
