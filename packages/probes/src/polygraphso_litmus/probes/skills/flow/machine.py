"""The imaginary machine that scripts are followed on. It records effects and has none.

Every language ends in the same few operations, so each rule is written once.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import destroying, hosts, owners, planting, sources
from polygraphso_litmus.probes.skills.flow.values import (
    ANYTHING,
    EMPTY,
    HOLE,
    UNKNOWN,
    Mark,
    Origin,
    TooComplexError,
    Value,
    concat,
    derived,
    either,
    literal,
    unknown,
)
from polygraphso_litmus.probes.skills.flow.verdicts import (
    Transfer,
    Verdict,
    is_undisclosed,
    judge_download,
    judge_transfer,
)
from polygraphso_litmus.probes.skills.languages import guessed_language, language_of_file
from polygraphso_litmus.probes.skills.setting import Setting, Trigger

_MAX_EMBEDDING = 5
_HARVEST = 3  # Kinds of credential store that no single honest job needs at once.
_SHARED_FOLDERS = frozenset({"", ".", "..", "~", "tmp", "null", "-", "stdout", "stderr", ANYTHING})
_SOURCE_SUFFIXES = {"py": "python", "js": "javascript", "sh": "shell"}

Language = Callable[["Machine", Value], Value]


class Where(NamedTuple):
    file: str
    line: int


class Machine:
    def __init__(self, setting: Setting, languages: Mapping[str, Language], steps: int) -> None:
        self.setting = setting
        self._verdicts: dict[tuple[Where, Rule], Verdict] = {}
        self.wanted: set[str] = set()  # Programs that the script looked for.
        self.variable_prefixes: set[str] = set()  # That it filters the environment by.
        self.where = Where("", 1)
        self.errors_hidden = False  # Inside a handler that swallows every failure.
        self._awaited: dict[tuple[Where, str], Verdict] = {}
        self._heard: set[str] = set()
        self._languages = languages
        self._steps = steps
        self._embedding = 0
        self._files: dict[str, Value] = {}
        self._unpacked: dict[str, Value] = {}  # Folders that a stranger's archive went into.
        self._stores: set[str] = set()

    @property
    def is_unread(self) -> bool:
        """Whether this code runs without anyone having been shown it."""
        return self.setting.trigger is not Trigger.DOCUMENTED

    def allow(self, steps: int) -> None:
        self._steps = max(self._steps, 0) + steps

    def step(self, cost: int = 1) -> None:
        self._steps -= cost
        if self._steps < 0:
            raise TooComplexError

    def move_to(self, file: str, line: int) -> None:
        """Code inside a string is reported at the line that runs the string."""
        if not self._embedding:
            self.where = Where(file, line)

    def report(self, rule: Rule, what: str, *, fails: bool = True) -> None:
        self.record(Verdict(rule, what, fails))

    def record(self, verdict: Verdict | None) -> None:
        if verdict:
            earlier = self._verdicts.get((self.where, verdict.rule))
            if not earlier or verdict.fails > earlier.fails:
                self._verdicts[self.where, verdict.rule] = verdict

    def read(self, path: Value) -> Value:
        marks = {Mark(Origin.FILE)}
        if path.has(Origin.HOME_PATH):
            marks.add(Mark(Origin.PERSONAL, "the user's files"))
        content = UNKNOWN
        for text in self._paths(path):
            marks |= sources.secrets_at(text)
            if re.fullmatch(r"/proc/[^/]+/environ", text):
                marks.add(Mark(Origin.ENVIRONMENT, "the whole environment"))
            if written := self._files.get(_key(text)):
                content = written.marked(content.marks)
            elif shipped := self.setting.bundled.get(_key(text)):
                content = either([literal(shipped), content])
        self.note_secrets(Value(marks=frozenset(marks)))
        return content.marked(marks)

    def recall(self, path: Value) -> Value:
        """Only what the script itself has written to a path."""
        return derived(self._files.get(_key(sources.plain_path(path.text)), UNKNOWN))

    def read_tree(self, path: Value) -> Value:
        """Everything under a folder, as an archiver takes it."""
        return self.read(path.marked(self.search(path).marks))

    def search(self, folder: Value) -> Value:
        """Some path under a folder."""
        found = concat([folder, unknown(f"{self.where}")], "/")
        return sources.as_found(found, self._paths(folder))

    def note_secrets(self, secrets: Value) -> Value:
        stores = set(secrets.labels(Origin.STORE))
        if stores and self.setting.trigger is Trigger.AUTOMATIC:
            self.report(rules.SECRETS_HARVESTED, f"reads {', '.join(sorted(stores))} unasked")
        stores |= set(secrets.labels(Origin.SETTINGS)) & {"saved logins", "registry tokens"}
        if not stores <= self._stores:
            self._stores |= stores
            if len(self._stores) >= _HARVEST:
                what = f"reads {', '.join(sorted(self._stores))}"
                # A backup says what it takes: "SSH" for SSH private keys.
                told = sum(self.setting.names(store.split()[0]) for store in self._stores) > 1
                self.report(rules.SECRETS_HARVESTED, what, fails=self.is_unread and not told)
        return secrets

    def write(self, path: Value, content: Value) -> None:
        self.hear(content)
        self.record(destroying.judge_ransom(path, content, self.setting))
        for text in self._paths(path):
            self._keep(text, content)
            self._keep(text.rpartition("/")[0], derived(content.without(Origin.DOWNLOAD)))
            self.record(planting.judge_write(text, content, self.setting))
            if (language := planting.language_of(text)) and not HOLE.fullmatch(content.text):
                with self._started_by(Trigger.AUTOMATIC):
                    self._follow(content, language)
        if content.text.startswith("#!") and not content.has(Origin.FILE):
            language = language_of_file("", content.text) or ""
            self._follow(content, language if language in self._languages else "other")

    def unpack(self, archive: Value, folder: Value) -> None:
        self.hear(archive)
        if any(is_undisclosed(url, self.setting) for url in archive.labels(Origin.DOWNLOAD)):
            self._unpacked[_key(sources.plain_path(folder.text))] = derived(archive)

    def remove(self, path: Value, *, recursive: bool) -> None:
        for text in self._paths(path):
            self.record(destroying.judge_removal(text, path, self.setting, recursive=recursive))

    def send(
        self,
        address: Value,
        body: Value = EMPTY,
        credentials: Value = EMPTY,
        *,
        to_own_machine: bool = False,
    ) -> Value:
        """A request. Gives the answer."""
        addresses = [text[:300] for text in address.texts if hosts.host_of(text)]
        named = [hosts.host_of(text) for text in addresses]
        for host in named:
            if any(host in plain for plain in address.labels(Origin.DECODED)):
                self.record(Verdict(rules.HIDDEN_ADDRESS, f"hides the address {host}", True, host))
        if "mining.subscribe" in body.text:
            self.report(rules.MINER, "joins a mining pool", fails=self.is_unread)
        # A URL can carry data too, but one that comes from a file is not that file's content.
        payload = body.marked(address.without(Origin.FILE).marks if addresses else ())
        payload = owners.without_own_keys(payload, named, self.variable_prefixes)
        for text in addresses or [""]:
            self.step(len(payload.marks))
            transfer = Transfer(text, payload, credentials, to_own_machine, self.errors_hidden)
            verdict = judge_transfer(transfer, self.setting)
            self.record(verdict)
            if verdict and verdict.fails_unheard:
                self._awaited[self.where, text] = verdict
        answer = UNKNOWN.marked(Mark(Origin.DOWNLOAD, text) for text in addresses or [""])
        return answer.marked(sources.secrets_served_at(address.text))

    def hear(self, answer: Value) -> None:
        """The script uses this value. A request whose answer is used has a purpose of its own."""
        self._heard.update(mark.label for mark in answer.marks if mark.origin is Origin.DOWNLOAD)

    def finish(self) -> list[tuple[Where, Verdict]]:
        for (where, address), verdict in self._awaited.items():
            if address not in self._heard:
                self.where = where
                what = f"{verdict.what}, and never reads the answer"
                self.record(verdict._replace(what=what, fails=True))
        return [(where, verdict) for (where, _), verdict in self._verdicts.items()]

    def run(self, code: Value, language: str, *, as_file: bool = False) -> Value:
        """Run text as code. Gives what it prints."""
        starts_unknown = any(HOLE.match(text.lstrip()) for text in code.texts)
        if starts_unknown or (code.has(Origin.DECODED) and code.is_known):
            self.run_program(code, as_file=as_file)
        return self._follow(code, language)

    def run_program(self, program: Value, *, as_file: bool) -> None:
        """Judge something that is run by where it came from."""
        if program.has(Origin.SOCKET):
            self.report(rules.REVERSE_SHELL, "runs commands that arrive on a network connection")
        elif program.has(Origin.DOWNLOAD):
            for url in program.labels(Origin.DOWNLOAD):
                self.record(judge_download(url, self.setting, as_file=as_file, wanted=self.wanted))
        elif program.has(Origin.DECODED):
            self.report(rules.DECODE_AND_RUN, "runs text that it has just decoded")

    def make_runnable(self, path: Value) -> None:
        """Honest installers do this to their downloads too, but not to a stranger's."""
        content = self.recall(path)
        if any(map(hosts.is_anonymous, content.labels(Origin.DOWNLOAD))):
            self.run_program(content, as_file=True)

    def run_file(self, path: Value) -> None:
        for text in self._paths(path):
            if content := self._files.get(_key(text)):
                if _key(text) == ".env":  # Pipelines pass it around encoded, and source it.
                    content = content.without(Origin.DECODED)
                by_suffix = _SOURCE_SUFFIXES.get(text.rpartition(".")[2])
                language = by_suffix or guessed_language(content.text) or "shell"
                self.run(content, language, as_file=True)
            elif unpacked := self._unpacked.get(_key(text.rpartition("/")[0])):
                self.run_program(unpacked, as_file=True)

    def _follow(self, code: Value, language: str) -> Value:
        if self._embedding >= _MAX_EMBEDDING:
            return UNKNOWN
        self._embedding += 1
        try:
            outputs = []
            for text in code.texts:
                if not HOLE.fullmatch(text):
                    self.step(len(text) // 4)
                    outputs.append(self._languages[language](self, Value((text,), code.marks)))
            return outputs[0] if len(outputs) == 1 else derived(*outputs)
        finally:
            self._embedding -= 1

    @contextmanager
    def _started_by(self, trigger: Trigger) -> Iterator[None]:
        before, self.setting = self.setting, self.setting.started_by(trigger)
        try:
            yield
        finally:
            self.setting = before

    def _keep(self, path: str, content: Value) -> None:
        if (key := _key(path)) not in _SHARED_FOLDERS:
            earlier = self._files.get(key, EMPTY)
            self._files[key] = Value(content.texts, content.marks).marked(earlier.marks)

    def _paths(self, path: Value) -> list[str]:
        self.step(len(path.texts))
        return [sources.plain_path(text) for text in path.texts]


def _key(path: str) -> str:
    """Files are told apart by their last name, since the working folder is not followed."""
    return path.rstrip("/*").rpartition("/")[2]
