"""Saying why a server did not start, and which flag is likely to help."""

import re
from collections.abc import Collection, Sequence

from polygraphso_litmus.core.cures import AppliedCure
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.probes.launch.complaints import (
    lacks_credential,
    mentions_credential,
    missing_flags,
    missing_variables,
)
from polygraphso_litmus.probes.launch.failure import Failure, StartError
from polygraphso_litmus.probes.staging.interface import NEWER_NODE, Hint
from polygraphso_litmus.probes.staging.missing import advice_for_missing_import
from polygraphso_litmus.probes.staging.python.environment import NEWER_PYTHON

# Only the end of the output is shown, and a long stack would push the error out of it.
_DEEP_FRAMES = re.compile(r"(?m)((?:^    at .*\n){3})(?:^    at .*(?<!\{)\n)+")
_GARBLED = "is not what MCP prescribes"
_MAY_RELAY = (
    "If it only relays to a remote server, it passed on the sandbox's made-up reply: "
    "grade that server's URL."
)
_GENERAL_ADVICE = (
    "Give what it needs with --server-arg VALUE or --server-env NAME=VALUE. "
    "In a package or a folder, --entry chooses what to launch."
)


def explained(
    error: TargetError,
    failure: Failure,
    hints: Sequence[Hint],
    given: Collection[str] = (),
    made_up: Sequence[str] = (),
    tried: Sequence[AppliedCure] = (),
) -> StartError:
    """`given` are the variables that the user set, and `made_up` those that litmus did."""
    message, advice = error.message, [error.advice]
    if failure.moment != "protocol":
        causes = _causes(failure, hints, given, made_up)
        if failure.code is None:
            if _GARBLED in message and not failure.relays_to:
                causes = [_MAY_RELAY]
            advice = [*causes, *advice]
        else:
            message = f"The server exited with code {failure.code} before it had listed its tools."
            advice = causes or [_GENERAL_ADVICE]
        advice += [hint.text for hint in hints if hint.text not in advice]
    if tried:
        advice.append(f"In the last try, {'; '.join(map(str, tried))}.")
    start_error = StartError(message, " ".join(advice), _DEEP_FRAMES.sub(r"\1", failure.output))
    start_error.failure = failure
    return start_error


def _causes(
    failure: Failure, hints: Sequence[Hint], given: Collection[str], made_up: Sequence[str]
) -> list[str]:
    too_old, unbuilt = _about("runtime", hints), _about("build", hints)
    if failure.names_old_runtime:
        is_python = "python" in failure.said.lower()
        newer = f"Python. {NEWER_PYTHON}" if is_python else f"Node. {NEWER_NODE}"
        return too_old or [f"It seems to need a newer {newer}"]
    if library := failure.missing_library:
        return [
            f"It needs the system library {library}. Install the package that has it "
            f"(`apt-file search {library}`); with Docker, put it in LITMUS_DOCKER_BASE_IMAGE."
        ]
    if failure.lacks_native_part:
        return unbuilt or [
            "A native module that it loads is missing, or was built for another Node or system. "
            "For a local project, run `npm rebuild`; for a package, try another version."
        ]
    if advice := advice_for_missing_import(failure.said, may_be_unbuilt=bool(unbuilt)):
        return [advice]
    if too_old and failure.is_in_its_code:
        return too_old
    if failure.has_changed_dependency:
        pin = "zod@3" if "export" in failure.said.lower() else "'mcp<2'"
        return [
            "A dependency may have changed under it. "
            f"Pin an older one with --with, such as --with {pin}."
        ]
    request = None if failure.is_in_its_code else _request(failure, given, made_up)
    return [request] if request else unbuilt + too_old


def _request(failure: Failure, given: Collection[str], made_up: Sequence[str]) -> str | None:
    if url := failure.relays_to:
        return f"It seems only to relay to {url}, which the sandbox cannot reach. Grade that URL."
    if failure.serves_http:
        return "It seems to serve HTTP. Ask it for stdio, as with --server-arg=--stdio."
    complaints = re.sub(r"(?m)^ .*", "", failure.said)  # A help text lists optional ones too.
    if names := [name for name in missing_variables(complaints) if name not in (*given, *made_up)]:
        return f"It seems to need settings. Give them with {_variables(names)}."
    if flags := missing_flags(failure.said):
        return f"It seems to need arguments. Give each one as in --server-arg={flags[0]}."
    if failure.wants_arguments:
        return "It seems to need arguments. Give each one with --server-arg VALUE."
    if failure.cannot_connect:
        return (
            "It connects to its service before it lists its tools, and the sandbox has none of "
            "that kind. If it can serve HTTP, run it beside a test instance and grade its URL."
        )
    if made_up and failure.said.strip():
        return (
            "It may not accept made-up settings, or the sandbox's made-up replies to its requests. "
            f"If a value has the wrong form, give another with {_variables(made_up)}. "
            "The replies that it expects can be given with --config FILE."
        )
    if (mentions_credential if failure.moment == "exited" else lacks_credential)(failure.said):
        return "It seems to need a credential. Give it with --server-env NAME=VALUE."
    return None


def _variables(names: Sequence[str]) -> str:
    return " ".join(f"--server-env {name}=VALUE" for name in names[:4])


def _about(topic: str, hints: Sequence[Hint]) -> list[str]:
    return [hint.text for hint in hints if hint.topic == topic]
