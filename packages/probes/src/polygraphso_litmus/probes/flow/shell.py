"""Following a shell script: variables, pipes, redirections and functions."""

import re
from collections import Counter

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.commands import run_command
from polygraphso_litmus.probes.flow.effects import Operation
from polygraphso_litmus.probes.flow.shell_syntax import (
    Array,
    Command,
    Script,
    Substitution,
    Variable,
    Word,
    parse_shell,
)
from polygraphso_litmus.probes.flow.tracer import Tracer
from polygraphso_litmus.probes.flow.values import (
    EMPTY,
    HOLE_START,
    UNKNOWN,
    Source,
    Taint,
    Value,
    concat,
    derived,
    either,
    element,
    from_source,
    literal,
    sequence,
    unknown,
)
from polygraphso_litmus.probes.knowledge.credentials import is_one_secret

_MAX_CALLS = 12  # Of one function.
_MAX_CALL_DEPTH = 8
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:\[[^\]]*\])?(\+?)=")
_DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")
_DEVICE = re.compile(r"/dev/(?:tcp|udp)/([^/]+)")
_INDEX_VARIABLE = re.compile(r"(?i)(?:PIP|UV)_\w*INDEX\w*|npm_config_registry")


def follow_shell(tracer: Tracer, code: Value, file: str = "", first_line: int = 1) -> Value:
    """Gives what the script prints. Unknown parts of `code` carry its taints."""
    is_hook = bool(file) and tracer.site.trigger.is_unasked
    shell = _Shell(tracer, code.taints, file, first_line - 1)
    output = shell.script(
        parse_shell(code.text), from_source(*sources.HOOK_INPUT) if is_hook else EMPTY
    )
    shell.call_the_uncalled()
    return output


class _Shell:
    def __init__(self, tracer: Tracer, taints: frozenset[Taint], file: str, offset: int) -> None:
        self._tracer = tracer
        self._hole_taints = taints
        self._file = file
        self._offset = offset
        self._variables: dict[str, Value] = {}
        self._functions: dict[str, Script] = {}
        self._calls = Counter[str]()
        self._frames: list[tuple[str, list[Value]]] = []
        self._branches = 0
        self._stdin = EMPTY  # Of the command whose words are being expanded.
        self._connections: dict[str, Value] = {}  # By file descriptor or named pipe.

    def script(self, script: Script, stdin: Value) -> Value:
        outputs, folder = [], self._tracer.folder
        for pipeline in script:
            output = stdin
            for command in pipeline:
                if output is not stdin:
                    self._tracer.use(output)
                output = self._command(command, output)
            self._whole_pipeline(pipeline)
            outputs += [output] if output is not EMPTY else []
        if self._tracer.folder != folder:  # The `cd` may have been in a subshell or a branch.
            self._tracer.folder = ""
        return concat(outputs, "\n") if outputs else EMPTY

    def call_the_uncalled(self) -> None:
        for name in list(self._functions):
            if not self._calls[name]:
                self._call(name, [], EMPTY)

    def _command(self, command: Command, stdin: Value) -> Value:
        self._tracer.step(1 + len(command.words))
        self._tracer.move_to(self._file, command.line + self._offset)
        if command.keyword == "function":
            self._functions[str(command.words[0][0])] = command.body
            return EMPTY
        self._stdin = stdin
        redirects = [(r.operator, self._word(r.target)) for r in command.redirects]
        for operator, target in redirects:
            if operator.startswith("<"):
                stdin = target if operator.startswith("<<") else self._input(target)
        if command.keyword:
            output = self._compound(command, stdin)
        else:
            connected = [c for _, target in redirects if (c := self._connection(target))]
            output = self._simple(command, derived(stdin, *connected) if connected else stdin)
        self._tracer.move_to(self._file, command.line + self._offset)
        return self._output(redirects, output)

    def _input(self, source: Value) -> Value:
        if connection := self._connection(source):
            return derived(connection)
        return EMPTY if source.text == "/dev/null" else self._tracer.read(source)

    def _output(self, redirects: list[tuple[str, Value]], output: Value) -> Value:
        remaining = output
        for operator, target in redirects:
            if connection := self._connection(target):
                self._tracer.send(connection, output)
                if operator == "<>":
                    self._connections.update(dict.fromkeys("3456789", connection))
            elif operator.startswith("2") or ">" not in operator:
                continue
            elif target.text == "/dev/null":
                remaining = EMPTY
            elif not re.fullmatch(r"[\d-]|/dev/std.*", target.text):
                self._tracer.write(target, output)
                remaining = EMPTY
        return remaining

    def _connection(self, target: Value) -> Value | None:
        if device := _DEVICE.match(target.text):
            return literal(device[1]).tainted({Taint(Source.SOCKET)})
        return self._connections.get(target.text)

    def _compound(self, command: Command, stdin: Value) -> Value:
        words = [self._word(word) for word in command.words]
        if command.keyword == "for" and words:
            each = either([element(word) for word in words[2:]])
            self._variables[words[0].text] = sources.as_matched(each) if "*" in each.text else each
        branches = command.keyword not in ("{", "(")
        self._branches += branches
        output = self.script(command.body, stdin)
        self._branches -= branches
        return output

    def _simple(self, command: Command, stdin: Value) -> Value:
        words: list[Value] = []
        for word in command.words:
            declaring = not words or words[0].text in _DECLARATIONS
            if not (declaring and self._assignment(word)):
                value = self._word(word)
                words += value.items or [value]
        self._tracer.move_to(self._file, command.line + self._offset)
        if not words:
            return stdin if command.redirects else EMPTY
        name = words[0].text
        if name in self._functions and all(name != caller for caller, _ in self._frames):
            return self._call(name, words[1:], stdin)
        if name in ("read", "mapfile", "readarray"):
            line = sources.one_entry(stdin) if len(words) > 3 else stdin
            line = sources.typed_at(concat(words, " ").text) or line
            self._variables.update((word.text, line) for word in words[1:])
            return EMPTY
        if name in _DECLARATIONS and len(words) < len(command.words):
            return EMPTY
        return run_command(self._tracer, words, stdin)

    def _assignment(self, word: Word) -> bool:
        found = _ASSIGNMENT.match(word[0]) if isinstance(word[0], str) else None
        if not found:
            return False
        name, rest = found[1], found.string[found.end() :]
        value = self._word([rest, *word[1:]] if rest else word[1:])
        if is_one_secret(name):
            value = sources.one_entry(value, name)
        earlier = self._variables.get(name)
        if earlier and found[2]:
            both = [*earlier.items, *value.items]
            value = sequence(both) if value.items else concat([earlier, value])
        elif earlier and self._branches:
            value = either([value, earlier])
        if value.text:
            self._variables[name] = value
        else:  # It is filled in later, in ways that are not followed.
            self._variables.pop(name, None)
        if _INDEX_VARIABLE.fullmatch(name):
            self._tracer.use_index(value.text, lasting=False)
        return True

    def _call(self, name: str, arguments: list[Value], stdin: Value) -> Value:
        self._calls[name] += 1
        limit = _MAX_CALLS * (3 if derived(stdin, *arguments).taints else 1)
        if self._calls[name] > limit or len(self._frames) >= _MAX_CALL_DEPTH:
            return UNKNOWN
        self._frames.append((name, arguments))
        output = self.script(self._functions[name], stdin)
        self._frames.pop()
        return output

    def _whole_pipeline(self, pipeline: list[Command]) -> None:
        """Two shapes that only a whole pipeline shows: a fork bomb, and a shell on a socket."""
        if len(pipeline) < 2:
            return
        names = [
            next((w[0].rpartition("/")[2] for w in c.words[:1] if isinstance(w[0], str)), "")
            for c in pipeline
        ]
        if self._frames and names == [self._frames[-1][0]] * 2 and len(pipeline[0].words) == 1:
            self._tracer.perform(Operation.FORK_BOMB)
        shells = [c for n, c in zip(names, pipeline, strict=True) if n in ("sh", "bash", "zsh")]
        reads_commands = any(shell.words[1:] in ([], [["-i"]]) for shell in shells)
        if reads_commands and {"nc", "ncat", "netcat", "telnet"} & set(names):
            self._tracer.connect_shell()

    def _word(self, word: Word) -> Value:
        self._tracer.step(len(word))
        return concat([self._part(part) for part in word]) if word else EMPTY

    def _part(self, part: str | Variable | Substitution | Array) -> Value:
        if isinstance(part, str):
            return literal(part).tainted(self._hole_taints if HOLE_START in part else ())
        if isinstance(part, Array):
            return sequence([self._word(word) for word in part.words])
        if isinstance(part, Variable):
            return self._variable(part)
        identity = str(self._tracer.site)
        output = self.script(part.body, self._stdin)
        self._tracer.use(output)
        if part.as_file:
            path = unknown(f"{identity} pipe")
            self._tracer.write(path, output)
            return path
        return unknown(identity, output.taints) if output.text in ("", UNKNOWN.text) else output

    def _variable(self, variable: Variable) -> Value:
        value = self._lookup(variable.name)
        if variable.operator == "#":
            return UNKNOWN
        if variable.operator == "!":
            return either([self._lookup(name) for name in value.texts]).tainted(value.taints)
        if variable.operator == "-" and variable.default:
            return either([value, self._word(variable.default)])
        return unknown(value.text, value.taints) if variable.operator == "%" else value

    def _lookup(self, name: str) -> Value:
        arguments = self._frames[-1][1] if self._frames else []
        if name in ("@", "*") and arguments:
            return sequence(arguments)
        if len(name) == 1 and name in "123456789" and int(name) <= len(arguments):
            return arguments[int(name) - 1]
        return self._variables.get(name) or sources.environment_variable(name)
