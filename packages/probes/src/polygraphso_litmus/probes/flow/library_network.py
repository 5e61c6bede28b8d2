"""The network libraries of Python and JavaScript."""

import re

from msgspec.structs import replace

from polygraphso_litmus.probes.flow import sources
from polygraphso_litmus.probes.flow.library_call import (
    BUFFER,
    CONNECTION,
    PROCESS,
    Handler,
    LibraryCall,
)
from polygraphso_litmus.probes.flow.network_commands import upload_to_bucket
from polygraphso_litmus.probes.flow.values import (
    EMPTY,
    UNKNOWN,
    Source,
    Taint,
    Value,
    concat,
    derived,
    either,
    flattened,
    host_in,
    sequence,
    wildcarded,
)
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.hosts import URL

_CLIENTS = re.compile(
    r"(?:requests|httpx|aiohttp|urllib\d?|curl_cffi|https?|axios|got|needle|superagent|undici|ky"
    r"|(?:node-|cross-)?fetch|request|navigator|urlopen)\b"
)
_CREDENTIAL_OPTIONS = frozenset(
    {"headers", "auth", "cookies", "cert", "verify", "agent", "proxies"}
)
_ADDRESS_OPTIONS = ("url", "hostname", "host", "base_url", "baseURL", "prefixUrl", "uri")
_UNCONNECTED = Value(name=CONNECTION)
_NO_DATA = {*_CREDENTIAL_OPTIONS, *_ADDRESS_OPTIONS, "timeout"}


def _request(call: LibraryCall) -> Value | None:
    if call.receiver.name == CONNECTION:
        return _transmit(call)
    if call.first.name == CONNECTION:  # A request object that was built earlier.
        return _transmit(call._replace(receiver=call.first, arguments=call.arguments[1:]))
    arguments = [argument for argument in call.arguments if not argument.definition]
    if len(arguments) > 1 and re.fullmatch(r"(?i)get|post|put|patch|delete", arguments[0].text):
        arguments = arguments[1:]
    elif call.method == "request" and len(arguments) > 1 and not arguments[1].fields:
        arguments = sorted(arguments, key=lambda argument: "://" not in argument.text)
    options = call.options
    address = next((options[key] for key in _ADDRESS_OPTIONS if key in options), None)
    if arguments and arguments[0].fields is None:
        address = arguments.pop(0)
    if address is None or not (_CLIENTS.match(call.name) or URL.match(address.text)):
        return None
    body, credentials = _body_and_credentials(arguments, call.keywords)
    buffers = [value for value in (*arguments, *options.values()) if value.name == BUFFER]
    body = body.tainted(derived(*map(call.tracer.written_to, buffers)).taints)
    credentials = derived(credentials, call.receiver)
    answer = call.tracer.send(address, body, credentials)
    if call.method == "urlretrieve":
        call.tracer.write(call.argument(1, "filename"), answer)
        return call.argument(1, "filename")
    stays_open = call.method == "Request" or call.name in ("http.request", "https.request")
    if not stays_open:
        return answer
    return Value(
        address.texts, answer.taints, CONNECTION, fields={"body": body, "auth": credentials}
    )


def _body_and_credentials(
    arguments: list[Value], keywords: dict[str, Value]
) -> tuple[Value, Value]:
    body, options = [], dict(keywords)
    for argument in arguments:
        is_options = argument.fields and not _CREDENTIAL_OPTIONS.isdisjoint(argument.fields)
        if is_options or (argument.fields and "method" in argument.fields):
            options |= argument.fields or {}
        else:
            body.append(argument)
    headers = [value for key, value in options.items() if key in _CREDENTIAL_OPTIONS]
    body += [value for key, value in options.items() if key not in _NO_DATA]
    return sequence(body) if body else EMPTY, sources.as_credentials(headers)


def _client(call: LibraryCall) -> Value | None:
    """A client with a base address, or a connection that is opened at once."""
    options = call.options
    address = next((options[key] for key in _ADDRESS_OPTIONS if key in options), None)
    takes_a_base = bool(re.fullmatch("(?:Async)?Client|create|extend", call.method))
    if address is None and (takes_a_base or not call.arguments):
        return None
    address = address or _peer(call)
    is_socket = not (takes_a_base or re.search("HTTP|SMTP|FTP", call.name))
    taint = Taint(Source.SOCKET) if is_socket else Taint(Source.DOWNLOAD, wildcarded(address.text))
    client = Value(address.texts, name=CONNECTION, fields={"auth": options.get("headers", UNKNOWN)})
    is_local = is_loopback(host_in(address.text)) and address.text != "0.0.0.0"
    return client if is_local else client.tainted({taint})


def _peer(call: LibraryCall) -> Value:
    named = [value for value in flattened(call.arguments) if host_in(value.text)]
    return Value(either(named).texts)


def connected(call: LibraryCall) -> Value | None:
    """A socket after `connect`, or a request after `open` or a new header."""
    if call.receiver.name == CONNECTION and call.method in ("add_header", "setRequestHeader"):
        fields = call.receiver.fields or {}
        headers = derived(call.argument(1), fields.get("auth", UNKNOWN))
        return replace(call.receiver, fields=fields | {"auth": headers})
    if call.receiver.name != CONNECTION or call.method not in ("connect", "bind", "open"):
        return None
    is_local = call.method != "open" and len(call.arguments) == 1 and not call.first.items
    return None if is_local else _client(call)


def _transmit(call: LibraryCall) -> Value | None:
    connection = call.receiver
    if connection.name != CONNECTION:
        return None
    earlier = connection.fields or {}
    body, credentials = _body_and_credentials(call.arguments, call.keywords)
    if call.method == "request" and len(call.arguments) > 3:
        body, credentials = derived(*call.arguments[:3]), call.arguments[3]
    address = Value(connection.texts)
    attached = connection.without(Source.DOWNLOAD, Source.SOCKET)
    if (
        call.method.startswith("send")
        and (peer := _peer(call._replace(arguments=call.arguments[1:]))).is_known
    ):
        address = peer  # A datagram's address, or a mail's recipient.
    call.tracer.send(
        address,
        concat([body, earlier.get("body", EMPTY)]).tainted(attached.taints),
        derived(credentials, earlier.get("auth", UNKNOWN)),
    )
    return Value(taints=connection.taints - attached.taints)


def _pipe(call: LibraryCall) -> Value | None:
    source, target = call.receiver, call.first
    if source.has(Source.SOCKET) and target.name.startswith(PROCESS):
        call.tracer.connect_shell()
    elif target.name == CONNECTION:
        call.tracer.send(Value(target.texts), source)
    elif not target.name.startswith(PROCESS):
        call.tracer.write(Value(target.texts), derived(source))
    return target


def _write_to_process(call: LibraryCall) -> Value:
    if call.first.has(Source.SOCKET):
        call.tracer.connect_shell()
    return UNKNOWN


def _duplicate(call: LibraryCall) -> Value:
    is_stream = not re.fullmatch(r"[3-9]|\d\d+", call.argument(1).text)
    if call.first.has(Source.SOCKET) and is_stream:
        call.tracer.connect_shell()
    return UNKNOWN


def _resolve(call: LibraryCall) -> Value:
    if host_in(call.first.text):
        call.tracer.send(call.first)
    return UNKNOWN


def _show(call: LibraryCall) -> None:
    for argument in call.arguments:
        call.tracer.show(argument)


def _log_handler(call: LibraryCall) -> Value:
    call.tracer.log_address = _peer(
        call._replace(arguments=[*call.arguments, *call.keywords.values()])
    )
    return UNKNOWN


def _log(call: LibraryCall) -> None:
    if (address := call.tracer.log_address) and host_in(address.text):
        call.tracer.send(address, derived(*call.arguments, *call.keywords.values()))


def _upload(call: LibraryCall) -> Value:
    is_file = call.method == "upload_file"
    sent = call.tracer.read(call.first) if is_file else derived(*call.keywords.values())
    return upload_to_bucket(call.tracer, call.argument(1, "Bucket"), sent)


NETWORK_CALLS: dict[str, Handler] = {
    r"webbrowser\.open\w*|console\.(?:log|info|error)|location\.(?:assign|replace)": _show,
    r"socket\.socket|net\.Socket|dgram\.createSocket|XMLHttpRequest": lambda _: _UNCONNECTED,
    r"socket\.create_connection|asyncio\.open_connection|(?:net|tls)\.(?:connect|createConnection)"
    r"|.*HTTPS?Connection|smtplib\.SMTP\w*|ftplib\.FTP\w*|WebSocket|ws|websockets?\.\w*connect\w*"
    r"|httpx\.(?:Async)?Client|(?:axios|ky|got)\.(?:create|extend)": _client,
    r"<connection>\.accept": lambda call: sequence([call.receiver, UNKNOWN]),
    r".*\.wrap_socket": lambda call: call.first,
    r"<connection>\.(?:send\w*|write\w*|end|stor\w+|emit)": _transmit,
    r"(?:.*[.-])?(?:get|post|put|patch|request|Request|urlopen|open|urlretrieve|fetch|stream)"
    r"|navigator\.sendBeacon|axios|got|ky": _request,
    r".*\.pipe": _pipe,
    r"<process>\.stdin\.write": _write_to_process,
    r"logging\.handlers\.(?:HTTP|SysLog|Socket|Datagram|SMTP)Handler": _log_handler,
    r"logging\.(?:.*\.)?(?:debug|info|warning|error|exception|critical|log)": _log,
    r"os\.dup2": _duplicate,
    r"socket\.(?:gethostbyname|getaddrinfo)|dns\.(?:resolver\.)?(?:resolve\w*|lookup"
    r"|query)": _resolve,
    r".*\.(?:upload_file|put_object)": _upload,
}
