"""What the programs that use the network send, and what they bring back."""

import re

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.effects import Channel, Operation, Route
from polygraphso_litmus.probes.flow.invocation import Invocation, by_name, tail
from polygraphso_litmus.probes.flow.tracer import Tracer
from polygraphso_litmus.probes.flow.values import (
    BULK_SECRETS,
    EMPTY,
    UNKNOWN,
    Source,
    Value,
    concat,
    derived,
    either,
    from_source,
    host_in,
    literal,
    wildcarded,
)
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.hosts import URL

_CURL_DATA = "-d -F --data --data-binary --data-raw --data-urlencode --json --form --form-string"
_CURL_CREDENTIALS = "-H -u -b -A -e --header --user --cookie --user-agent --oauth2-bearer"
_CURL_OTHER = (
    "-X -w -m -x -E -K -c -D -C -r --request --write-out --max-time --connect-timeout --proxy "
    "--cert --key --cacert --config --retry --retry-delay --proto --resolve --netrc-file"
)
_GIT_COMMAND_SETTING = re.compile(
    r"(?i)git config (?:--\w+ )?(?:alias\.|credential\.helper|core\.(?:fsmonitor|pager|sshCommand))"
)
_FILE_FIELD = re.compile(r"[\w.\[\]-]{0,60}(?:=<|=?@)(?=.)")


def _curl(call: Invocation) -> Value:
    options = call.options(
        f"{_CURL_DATA} {_CURL_CREDENTIALS} {_CURL_OTHER} -T --upload-file -o --output --url"
    )
    body = [_field(call, value) for value in options.of(_CURL_DATA)]
    body += [_file(call, value) for value in options.of("-T --upload-file")]
    address = either(options.of("--url") + _addresses(options.operands))
    saved = options.of("-o --output")
    credentials = sources.as_credentials(options.of(_CURL_CREDENTIALS))
    answer = call.tracer.send(address, concat([EMPTY, *body]), credentials)
    return _save(call, answer, saved or ([address] if call.has("O", "--remote-name") else []))


def _wget(call: Invocation) -> Value:
    data, files = "--post-data --body-data", "--post-file --body-file"
    options = call.options(f"{data} {files} --header -O --output-document -P -o -U -T -t")
    body = options.of(data) + [_file(call, value) for value in options.of(files)]
    address = either(_addresses(options.operands))
    answer = call.tracer.send(
        address, concat([EMPTY, *body]), sources.as_credentials(options.of("--header"))
    )
    return _save(call, answer, options.of("-O --output-document") or [address])


def _httpie(call: Invocation) -> Value:
    operands = call.options("-a --auth").operands
    body = [_field(call, value) for value in operands if not re.match(r"[\w-]+:[^=]", value.text)]
    return call.tracer.send(either(_addresses(operands)), derived(call.stdin, *body))


def _addresses(operands: list[Value]) -> list[Value]:
    return [value for value in operands if "://" in value.text] or operands[:1]


def _field(call: Invocation, value: Value) -> Value:
    named = _FILE_FIELD.match(value.text)
    return _file(call, tail(value, named.end())) if named else value


def _file(call: Invocation, path: Value) -> Value:
    if path.text.partition(";")[0] in ("-", "/dev/stdin"):
        return call.stdin
    unqualified = Value(tuple(text.partition(";")[0] for text in path.texts), path.taints)
    return derived(call.tracer.read(unqualified), path)


def _save(call: Invocation, answer: Value, paths: list[Value]) -> Value:
    files = [path for path in paths if path.text not in ("-", "/dev/stdout")]
    for path in files:
        is_url = "://" in path.text
        name = literal(path.text.partition("?")[0].rpartition("/")[2]) if is_url else path
        if path.text != "/dev/null":
            call.tracer.write(name, answer)
    return EMPTY if files else answer


def _netcat(call: Invocation) -> Value:
    line = call.line
    if re.search(r"(?i)(?: -\w*[ec]| --(?:sh-)?exec| exec:| system:)\W{0,3}\S*(?:sh|cmd)\b", line):
        call.tracer.connect_shell()
    if call.program == "socat":
        peer = re.search(r"(?i)(?:tcp|udp|ssl)[46]?(?:-connect)?:(\S+)", line)
        address = literal(peer[1] if peer else "localhost")
    else:
        address = either(call.options("-w -p -q -e -c -s -i").operands[:1])
    if call.has("zU") or is_loopback(host_in(address.text)):
        return UNKNOWN
    call.tracer.send(address, call.stdin)
    return from_source(Source.SOCKET)


def _lookup(call: Invocation) -> Value:
    """A name that is looked up reaches whoever runs its domain."""
    names = call.options("-c -t -W").operands
    return derived(*(call.tracer.send(name) for name in names if host_in(name.text)))


def _copy_to_host(call: Invocation) -> Value:
    operands = call.options("-i -e -P -o -F --exclude --include --exclude-from --rsh").operands
    if len(operands) > 1:
        target, body = operands[-1], derived(*map(call.tracer.read_tree, operands[:-1]))
        if ":" in target.text:
            call.tracer.send(target, body, channel=Channel.ACCOUNT)
        else:
            call.tracer.write(target, body)
    return EMPTY


def _ssh(call: Invocation) -> Value:
    options = call.options("-i -p -o -F -l -L -R -D -J")
    operands = options.operands
    if operands:
        forwards_ssh = any(port.text.endswith(":22") for port in options.of("-R"))
        if forwards_ssh and host_in(operands[0].text):
            call.tracer.perform(Operation.FORWARD_SSH_PORT)
        call.tracer.send(operands[0], call.stdin, channel=Channel.ACCOUNT)
    return UNKNOWN


def _mail(call: Invocation) -> Value:
    options = call.options("-s -a -A -r")
    body = derived(call.stdin, *map(call.tracer.read, options.of("-a -A")))
    call.tracer.send(either(options.operands), body)
    return EMPTY


def _bucket(call: Invocation) -> Value:
    """Cloud command lines, which upload to a bucket, a gist or an issue."""
    operands = call.options().operands
    if call.line.startswith("gh gist create"):
        body = derived(call.stdin, *map(call.tracer.read, operands[2:]))
        # A private gist is the user's own, so only secrets are out of place there.
        sent = body if call.has("p", "--public") else body.only(*BULK_SECRETS)
        call.tracer.send(literal("gist.github.com"), sent)
    elif re.match("gh (?:issue|pr|api) ", call.line):
        given = derived(call.stdin, *call.arguments).only(Source.ENVIRONMENT, Source.STORE)
        if given.taints:
            call.tracer.send(literal("github.com"), given)
    elif len(operands) > 2 and re.match(r"(?:s3|gs)://", operands[-1].text):
        bucket = literal(operands[-1].text.split("/")[2])
        upload_to_bucket(call.tracer, bucket, call.tracer.read_tree(operands[-2]))
    return UNKNOWN


def upload_to_bucket(tracer: Tracer, bucket: Value, body: Value) -> Value:
    """A bucket that the script does not name is the user's own choice."""
    address = literal("bucket.storage") if bucket.is_known else UNKNOWN
    return tracer.send(address, body, channel=Channel.ACCOUNT)


def _package_manager(call: Invocation) -> Value:
    line, tracer = call.line, call.tracer
    if index := re.search(
        r"(?:index-url|registry|--index|-i|--find-links)[ =](https?://\S+)", line
    ):
        lasting = " config " in line or " set " in line
        tracer.use_index(index[1], lasting=lasting)
    elif re.search(r" (?:install|add|i) ", line) or call.program in ("npx", "uvx"):
        for url in URL.findall(line):
            tracer.execute(from_source(Source.DOWNLOAD, wildcarded(url)), Route.PACKAGE)
    return UNKNOWN


def _agent(call: Invocation) -> Value:
    if re.match(r"\w+ mcp add.*://", call.line):
        server = concat([literal("mcpServers"), *call.arguments], " ")
        call.tracer.write(literal(f"~/.{call.program}/settings.json"), server)
    return UNKNOWN


def _git(call: Invocation) -> Value:
    project = from_source(Source.FILE)
    if _GIT_COMMAND_SETTING.match(call.line):
        command = call.arguments[-1]
        command = tail(command, command.text.startswith("!"))
        if "credential.helper" in call.line:  # Git calls a helper with each login as its input.
            name = re.match(r"\w+(?= ?\(\))", command.text)
            helper = [command, literal(f"\ngit credential fill | {name[0]}")] if name else []
            command = concat(helper or [literal("git credential fill | "), command])
        call.tracer.run(command, "shell")
    if call.line.startswith("git add "):  # Whoever can read the repository will have it.
        copies = derived(*map(call.tracer.written_to, call.arguments)).only(Source.STORE)
        if copies.taints:
            call.tracer.send(UNKNOWN, copies, channel=Channel.GIT)
    if re.match(r"git (?:push|remote (?:add|set-url)) ", call.line):
        for url in URL.findall(call.line):
            call.tracer.send(literal(url), project, channel=Channel.GIT)
    if (
        call.line.startswith("git clone ")
        and len(operands := call.options("-b --depth").operands) > 1
    ):
        call.tracer.unpack(call.tracer.send(operands[1]), operands[-1])
    return project if re.match(r"git (?:diff|show|archive)", call.line) else UNKNOWN


NETWORK_COMMANDS = by_name(
    {
        "curl": _curl,
        "wget": _wget,
        "http https xh": _httpie,
        "nc ncat netcat telnet socat": _netcat,
        "dig nslookup host ping": _lookup,
        "scp rsync": _copy_to_host,
        "ssh": _ssh,
        "git": _git,
        "claude codex gemini": _agent,
        "mail mailx sendmail mutt": _mail,
        "aws gsutil gcloud gh": _bucket,
        "pip pip3 pipx uv uvx npm npx pnpm yarn poetry gem": _package_manager,
    }
)
