"""A line-by-line pass for PowerShell and every other language that is not parsed.

It follows simple assignments, and knows sources and sinks by the names that they usually have.
"""

import re

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.effects import CRONTAB, Route
from polygraphso_litmus.probes.flow.tracer import Tracer
from polygraphso_litmus.probes.flow.values import (
    HOLE_START,
    UNKNOWN,
    Source,
    Taint,
    Value,
    decoded,
    derived,
    either,
    literal,
)
from polygraphso_litmus.probes.knowledge.credentials import is_one_secret
from polygraphso_litmus.probes.knowledge.hosts import URL

_MAX_LINE = 2000  # A longer one is read in overlapping pieces.
_COMMENT_MARK = r"[ \t]*+(?:#|//|::|(?i:rem) |--|\*|/\*)"
# A comment, or a line with those that are joined to it: by a trailing backtick, caret or backslash,
# by an open list of arguments or entries, or by a leading dot.
_STATEMENT = re.compile(
    rf"{_COMMENT_MARK}.*|(?>[`^\\(,]\n?|= ?@?\{{\n|\n(?=[ \t]{{1,40}}\.\w)|[^\n])++"
)
_COMMENT = re.compile(rf"{_COMMENT_MARK}|\s*(?i:write-(?:host|error|warning)|echo) [^>|(\n]*$")
_ASSIGNMENT = re.compile(
    r"\s*(?:(?:my|va[rl]|let|mut|const|(?i:set)|local|string|[A-Z][\w<>\[\]]{1,30}) +){0,3}"
    r"\$?(\w+)[\w, ]{0,20}?\s*[:+.]?=(?!=)|\s*(?=open[( ] ?(?:my )?\$(\w+),)"
)
_DEFINITION = re.compile(r"(?i)(\s*+)(?:def|sub|func|function|fn) (?:\w+-)?(\w+)")
_STRING = re.compile(r"\"([^\"]*)\"|'([^']*)'")
_USE = re.compile(r"(\w+)(\[|\.[A-Z]\w*+(?!\())?")  # A name, and whether one entry is picked.
_HOME = re.compile(r"(?i)\$env:(?:USERPROFILE|HOME)|%USERPROFILE%|\$HOME\b|#\{Dir\.home\}")
_APP_DATA = re.compile(r"(?i)\$env:LOCALAPPDATA|%LOCALAPPDATA%")

# Sources.
_VARIABLE = re.compile(r"(?i)(?:\$env:|\bENV[\[{]\W?|\bgetenv\(\W|env::var\(\W)(\w+)")
_ENVIRONMENT = re.compile(
    r"(?i:\b(?:Get-ChildItem|gci|dir|ls|Get-Item) (?:-Path )?env:\\?(?!\w)|GetEnvironmentVariables)"
    r"|\bENV\.(?:to_\w+|inspect|map|each)|%ENV\b|os\.Environ\(\)|env::vars\(|[gG]etenv\(\)"
    r"|\$_ENV(?!\[)|\b(?:os\.environ|process\.env)(?![\w.\[])|environ\.(?:copy|items)"
)
_FOR_A_CHILD = re.compile(r"(?i)\w\.envs? ?[=(]")
_COPYING = re.compile("Compress-Archive|Copy-Item")
_READING = re.compile(
    r"(?i)Get-Content|\b(?:gc|cat|type) |read|open\(|get_contents|-InFile|UploadFile|"
    + _COPYING.pattern
)
_VISITOR = re.compile(r"\$_(?:GET|POST|REQUEST|COOKIE)\b")

# Sinks.
_NETWORK = re.compile(
    r"(?i)Invoke-(?:WebRequest|RestMethod)|Start-BitsTransfer"
    r"|\b(?:iwr|irm|curl|wget|urlopen|certutil|bitsadmin|mshta)\b"
    r"|\.(?:Download|Upload)(?:String|File|Data)|Net::HTTP|URI\.open|LWP::|->post"
    r"|\b(?:https?|requests|reqwest|axios|httparty|faraday)(?:\.|::)"
    r"(?:get|post|put|(?:New)?Request)|file_get_contents\(\W?http|\bfetch\("
)
_CREDENTIALS = re.compile(r"(?i)-Headers? +(?:@\{[^}]*\}|\S+)|-H +\"[^\"]*\"|headers?\b.*")
_RECEIVER = re.compile(r"\s*\$?\w+(?:\.|->)")
_SAVED_TO = re.compile(
    r"(?i)(?:-OutFile|-Destination| -o |DownloadFile\([^,]*,|-urlcache.* http\S+) *([^\s)]+)"
)
_DECODING = re.compile(
    r"(?i)FromBase64String|base64_decode|decode_?(?:base)?64|b64decode|DecodeString|atob\("
)
_ENCODED_COMMAND = re.compile(r"(?i)(?:powershell|pwsh).{0,200}? -e(?:c|nc\w*)? +\W?([\w+/=]{16,})")
_BLOB = re.compile(r"[\w+/]{16,}=*")
_RUNNING = re.compile(
    r"(?i)\b(?:iex|Invoke-Expression|mshta)\b|(?<![\w.])(?:eval|exec|instance_eval)[ (](?!\{)"
    r"|\bload(?:string)?\(\w+\)\(|ScriptBlock\]::Create|Assembly\]::Load"
    r"|\| *(?:sudo )?(?:ba|z)?sh\b"
)
_OWN_COMMAND = re.compile(r"[ (]*[\"'][a-z]+ [\w-]")  # What follows is only its argument.
_STARTING = re.compile(
    r"(?i)(?:^\s*|[;&] *|(?=Start-Process))(?:Start-Process|start|Invoke-Item|Invoke-Expression"
    r"|msiexec /i|& |(?=\.[\\/])) *(?:-FilePath )?([^\s;]+)"
)
_SHELL_CALL = re.compile(
    r"(?i)\b(?:system|shell_exec|popen|exec|Command|passthru|execSync|do shell script)\b"
)
_WRITING = re.compile(
    r"(?i)(?:Add|Set)-Content|Out-File|>>|reg add|(?:Set|New)-ItemProperty|File\.write|WriteFile"
)
_SCHEDULING = re.compile(r"(?i)schtasks(?:\.exe)? /create|New-ScheduledTaskAction")
_REMOVING = re.compile(
    r"(?i)(?:Remove-Item(?=.*-Recurse)|(?:rd|rmdir|del) (?=.*/s)|rm_rf|RemoveAll)(.*)"
)
_SOCKET = re.compile(
    r"(?i)Sockets\.TCPClient|TCPSocket\.(?:new|open)|fsockopen|\bsocket\(|net\.Dial\("
)
_SHELL_ON_STREAM = re.compile(
    r"(?i)/bin/(?:ba)?sh -i|exec\w*\(\W/bin/(?:ba)?sh|pty\.spawn|open\(STDIN,\W{1,4}&"
    r"|\.Stdin *= *c\w*\b|\b(?:iex|Invoke-Expression)\b"
)


def follow_text(tracer: Tracer, code: Value, file: str = "", first_line: int = 1) -> Value:
    reader = _Reader(tracer, code.taints)
    line, counted = first_line, 0
    for statement in _STATEMENT.finditer(code.text):
        line += code.text.count("\n", counted, statement.start())
        counted = statement.start()
        if not _COMMENT.match(_STRING.sub("", statement[0][:_MAX_LINE])):
            tracer.move_to(file, line)
            for start in range(0, len(statement[0]), _MAX_LINE // 2):
                reader.read(statement[0][start : start + _MAX_LINE])
                if start + _MAX_LINE >= len(statement[0]):
                    break
    return UNKNOWN


class _Reader:
    def __init__(self, tracer: Tracer, hole_taints: frozenset[Taint]) -> None:
        self._tracer = tracer
        self._hole_taints = hole_taints
        self._variables: dict[str, Value] = {}
        self._has_socket = False
        self._function: re.Match[str] | None = None  # The definition that the line is inside.

    def read(self, line: str) -> None:
        line = _APP_DATA.sub("~/AppData/Local", _HOME.sub("~", line))
        assignment = _ASSIGNMENT.match(line)
        expression = line[assignment.end() :] if assignment else line
        value = self._value(expression)
        if _NETWORK.search(expression):
            value = self._request(expression, value)
        else:
            self._tracer.hand_over(self._addresses(expression), value)
        if _DECODING.search(expression):
            blob = _BLOB.search(value.text)
            value = decoded(literal(blob[0]) if blob else UNKNOWN, "base64").tainted(value.taints)
        self._effects(expression, value)
        if _COPYING.search(expression):  # The place that it copies to now stands for the content.
            for name in self._variables.keys() & re.findall(r"\w+", expression):
                self._variables[name] = self._variables[name].tainted(value.taints)
        if assignment and (value.taints or value.is_known):
            self._assign(assignment[1] or assignment[2], value)
        self._note_result(line, value)

    def _assign(self, name: str, value: Value) -> None:
        is_one_key = is_one_secret(name)
        self._variables[name] = sources.one_entry(value) if is_one_key else value

    def _note_result(self, line: str, value: Value) -> None:
        """A function stands for what its last tainted line holds. Indentation shows its end."""
        if not (self._function and line.startswith((f"{self._function[1]} ", "\t"))):
            self._function = _DEFINITION.match(line)
        elif value.taints:
            self._assign(self._function[2], derived(value))

    def _value(self, expression: str) -> Value:
        """Everything that an expression mentions, rolled into one value."""
        used = [
            sources.one_entry(self._variables[name]) if picks else self._variables[name]
            for name, picks in _USE.findall(expression)
            if name in self._variables
        ]
        strings = [literal(a or b) for a, b in _STRING.findall(expression) if a or b]
        value = either([*strings, *used]).tainted(
            self._hole_taints if HOLE_START in expression else ()
        )
        if _READING.search(expression):
            bare = [literal(word) for word in expression.split() if "~" in word or ".env" in word]
            value = derived(value, self._tracer.read(either([value, *bare])))
        if _ENVIRONMENT.search(expression) and not _FOR_A_CHILD.search(expression):
            value = value.tainted({sources.WHOLE_ENVIRONMENT})
        if _VISITOR.search(expression):
            value = value.tainted({Taint(Source.VISITOR)})
        variables = map(sources.environment_variable, _VARIABLE.findall(expression))
        return value.tainted(derived(*variables).taints)

    def _addresses(self, expression: str) -> list[str]:
        """Those that it writes out, that its variables hold, or of the request that it works on."""
        named = [self._variables.get(name, UNKNOWN) for name, _ in _USE.findall(expression)]
        receiver = named[0] if _RECEIVER.match(expression) else UNKNOWN
        urls = [*URL.findall(expression), *receiver.labels(Source.DOWNLOAD)]
        return sources.addresses_among([*map(literal, urls), *named])

    def _request(self, expression: str, value: Value) -> Value:
        urls = URL.findall(" ".join([expression, *value.texts]))
        body = self._value(_CREDENTIALS.sub("", expression))
        answer = self._tracer.send(either([literal(url) for url in urls]), body, value)
        if saved := _SAVED_TO.search(expression):
            self._tracer.write(self._path(saved[1]), answer)
        elif "Out-Null" not in expression:
            self._tracer.use(answer)
        return answer

    def _path(self, word: str) -> Value:
        bare = word.strip("\"';")
        return self._variables.get(bare.removeprefix("$")) or literal(bare)

    def _effects(self, line: str, value: Value) -> None:
        tracer = self._tracer
        self._has_socket = self._has_socket or bool(_SOCKET.search(line))
        if self._has_socket and _SHELL_ON_STREAM.search(line):
            tracer.connect_shell()
        elif (running := _RUNNING.search(line)) and not _OWN_COMMAND.match(line, running.end()):
            tracer.execute(value, Route.TEXT)
        if encoded := _ENCODED_COMMAND.search(line):
            tracer.run(decoded(literal(encoded[1]), "base64"), "other")
        for started in _STARTING.findall(line):
            tracer.run_file(self._path(started))
        if _SHELL_CALL.search(line):
            if not any(" " in text for text in value.texts):  # It has no command of its own.
                tracer.execute(value.only(Source.VISITOR), Route.TEXT)
            tracer.run(Value(tuple(text for text in value.texts if " " in text) or ("",)), "shell")
        if _SCHEDULING.search(line):
            tracer.write(literal(CRONTAB), literal(line))
        elif _WRITING.search(line):
            words = [
                word.replace("$PROFILE", "_profile.ps1") for word in re.split(r"[\s\"'(),>]+", line)
            ]
            tracer.write(
                either([literal(w) for w in words if re.search(r"[\\/~]|ps1", w)]),
                Value((value.text,), value.taints),
            )
        if removal := _REMOVING.search(line):
            paths = [w for w in re.split(r"[\s\"'()]+", removal[1]) if re.match(r"~|[A-Z]:", w)]
            tracer.delete(either([literal(path) for path in paths]), recursive=True)
        tracer.command(line.strip().replace(".exe", ""))
