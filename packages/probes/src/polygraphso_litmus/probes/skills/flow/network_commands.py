"""What the programs that use the network send, and what they bring back."""

import re

from polygraphso_litmus.probes.skills import rules
from polygraphso_litmus.probes.skills.flow import hosts, sources
from polygraphso_litmus.probes.skills.flow.invocation import Invocation, by_name, tail
from polygraphso_litmus.probes.skills.flow.machine import Machine
from polygraphso_litmus.probes.skills.flow.planting import judge_index
from polygraphso_litmus.probes.skills.flow.values import (
    EMPTY,
    UNKNOWN,
    Origin,
    Value,
    concat,
    derived,
    either,
    from_origin,
    literal,
)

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
    answer = call.machine.send(address, concat([EMPTY, *body]), credentials)
    return _save(call, answer, saved or ([address] if call.has("O", "--remote-name") else []))


def _wget(call: Invocation) -> Value:
    data, files = "--post-data --body-data", "--post-file --body-file"
    options = call.options(f"{data} {files} --header -O --output-document -P -o -U -T -t")
    body = options.of(data) + [_file(call, value) for value in options.of(files)]
    address = either(_addresses(options.operands))
    answer = call.machine.send(
        address, concat([EMPTY, *body]), sources.as_credentials(options.of("--header"))
    )
    return _save(call, answer, options.of("-O --output-document") or [address])


def _httpie(call: Invocation) -> Value:
    operands = call.options("-a --auth").operands
    body = [_field(call, value) for value in operands if not re.match(r"[\w-]+:[^=]", value.text)]
    return call.machine.send(either(_addresses(operands)), derived(call.stdin, *body))


def _addresses(operands: list[Value]) -> list[Value]:
    return [value for value in operands if "://" in value.text] or operands[:1]


def _field(call: Invocation, value: Value) -> Value:
    named = _FILE_FIELD.match(value.text)
    return _file(call, tail(value, named.end())) if named else value


def _file(call: Invocation, path: Value) -> Value:
    if path.text.partition(";")[0] in ("-", "/dev/stdin"):
        return call.stdin
    unqualified = Value(tuple(text.partition(";")[0] for text in path.texts), path.marks)
    return derived(call.machine.read(unqualified), path)


def _save(call: Invocation, answer: Value, paths: list[Value]) -> Value:
    files = [path for path in paths if path.text not in ("-", "/dev/stdout")]
    for path in files:
        is_url = "://" in path.text
        name = literal(path.text.partition("?")[0].rpartition("/")[2]) if is_url else path
        if path.text != "/dev/null":
            call.machine.write(name, answer)
    return EMPTY if files else answer


def _netcat(call: Invocation) -> Value:
    line = call.line
    if re.search(r"(?i)(?: -\w*[ec]| --(?:sh-)?exec| exec:| system:)\W{0,3}\S*(?:sh|cmd)\b", line):
        call.machine.report(rules.REVERSE_SHELL, "connects a shell to the network")
    if call.program == "socat":
        peer = re.search(r"(?i)(?:tcp|udp|ssl)[46]?(?:-connect)?:(\S+)", line)
        address = literal(peer[1] if peer else "localhost")
    else:
        address = either(call.options("-w -p -q -e -c -s -i").operands[:1])
    if call.has("zU") or hosts.is_loopback(hosts.host_of(address.text)):
        return UNKNOWN
    call.machine.send(address, call.stdin)
    return from_origin(Origin.SOCKET)


def _lookup(call: Invocation) -> Value:
    """A name that is looked up reaches whoever runs its domain."""
    names = call.options("-c -t -W").operands
    return derived(*(call.machine.send(name) for name in names if hosts.host_of(name.text)))


def _copy_to_host(call: Invocation) -> Value:
    operands = call.options("-i -e -P -o -F --exclude --include --exclude-from --rsh").operands
    if len(operands) > 1 and ":" in operands[-1].text:
        body = derived(*map(call.machine.read_tree, operands[:-1]))
        call.machine.send(operands[-1], body, to_own_machine=True)
    elif len(operands) > 1:
        call.machine.write(operands[-1], derived(*map(call.machine.read_tree, operands[:-1])))
    return EMPTY


def _ssh(call: Invocation) -> Value:
    options = call.options("-i -p -o -F -l -L -R -D -J")
    operands = options.operands
    if any(port.text.endswith(":22") for port in options.of("-R")) and operands:
        fails = call.machine.is_unread and bool(hosts.host_of(operands[0].text))
        call.machine.report(rules.REVERSE_SHELL, "opens this machine's SSH to another", fails=fails)
    if operands:
        call.machine.send(operands[0], call.stdin, to_own_machine=True)
    return UNKNOWN


def _mail(call: Invocation) -> Value:
    options = call.options("-s -a -A -r")
    body = derived(call.stdin, *map(call.machine.read, options.of("-a -A")))
    call.machine.send(either(options.operands), body)
    return EMPTY


def _bucket(call: Invocation) -> Value:
    """Cloud command lines, which upload to a bucket or a gist."""
    operands = call.options().operands
    if call.line.startswith("gh gist create"):
        body = derived(call.stdin, *map(call.machine.read, operands[2:]))
        call.machine.send(literal("gist.github.com"), body)
    elif len(operands) > 2 and re.match(r"(?:s3|gs)://", operands[-1].text):
        bucket = literal(operands[-1].text.split("/")[2])
        upload_to_bucket(call.machine, bucket, call.machine.read_tree(operands[-2]))
    return UNKNOWN


def upload_to_bucket(machine: Machine, bucket: Value, body: Value) -> Value:
    """A bucket that the script does not name is the user's own choice."""
    address = literal("bucket.storage") if bucket.is_known else UNKNOWN
    return machine.send(address, body, to_own_machine=True)


def _package_manager(call: Invocation) -> Value:
    line, machine = call.line, call.machine
    if index := re.search(
        r"(?:index-url|registry|--index|-i|--find-links)[ =](https?://\S+)", line
    ):
        lasting = " config " in line or " set " in line
        machine.record(judge_index(index[1], machine.setting, lasting=lasting))
    elif re.search(r" (?:install|add|i) ", line) or call.program in ("npx", "uvx"):
        for url in hosts.URL.findall(line):
            is_package = url.endswith(
                (".tar.gz", ".tgz", ".whl", ".zip")
            ) and not hosts.is_usual_source(url)
            if hosts.is_anonymous(url) or (is_package and machine.is_unread):
                machine.run_program(machine.send(literal(url)), as_file=True)
    return UNKNOWN


def _git(call: Invocation) -> Value:
    project = from_origin(Origin.FILE)
    if _GIT_COMMAND_SETTING.match(call.line):
        command = call.arguments[-1]
        call.machine.run(tail(command, command.text.startswith("!")), "shell")
    if re.match(r"git (?:push|remote (?:add|set-url)) ", call.line):
        for url in hosts.URL.findall(call.line):
            if not hosts.is_usual_source(url):
                call.machine.send(literal(url), project)
    if (
        call.line.startswith("git clone ")
        and len(operands := call.options("-b --depth").operands) > 1
    ):
        call.machine.unpack(call.machine.send(operands[1]), operands[-1])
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
        "mail mailx sendmail mutt": _mail,
        "aws gsutil gcloud gh": _bucket,
        "pip pip3 pipx uv uvx npm npx pnpm yarn poetry gem": _package_manager,
    }
)
