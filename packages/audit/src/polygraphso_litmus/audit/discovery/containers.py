"""Taking `docker run` and `podman run` apart."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from polygraphso_litmus.audit.discovery.command_line import (
    CommandLine,
    Options,
    program_name,
    read_options,
)
from polygraphso_litmus.audit.discovery.found import ConfiguredServer, UnusableError
from polygraphso_litmus.core.refs import is_package
from polygraphso_litmus.probes.knowledge.words import vocabulary

ENGINES = ("docker", "podman", "nerdctl")
# These give a container more of the machine than it has by default.
ACCESS_OPTIONS = vocabulary("--privileged -v --volume --mount --cap-add --security-opt --pid")

_SWITCHES = re.compile(r"-[itdq]+|--(rm|init|interactive|tty|quiet|privileged|read-only|no-\w+)")
_SHORT = re.compile(r"^-[itdq]*([ehlmpuvw])=?(.*)", re.DOTALL)
_VALUED = vocabulary("""
    -e --env --env-file -v --volume --mount --tmpfs -w --workdir -u --user -p --publish -l --label
    -m --memory --cpus --name --network --net --dns --add-host -h --hostname --platform --pull
    --cap-add --cap-drop --security-opt --device --gpus --pid --ipc --userns --shm-size --ulimit
    --pids-limit --group-add --log-driver --entrypoint
""")


def run_options(words: Sequence[str]) -> Options:
    """Its `rest` is the image and the server's arguments. Raises UnusableError."""
    engine, *rest = program_name(words[0]), *words[1:]
    rest = rest[1:] if rest[:1] == ["container"] else rest
    if rest[:1] != ["run"]:
        raise UnusableError(f"It uses `{engine}` for something other than `run`.")
    options = read_options(f"{engine} run", _spelt_out(rest[1:]), _SWITCHES, _VALUED)
    if not options.rest:
        raise UnusableError(f"It gives `{engine} run` no image.")
    return Options(options.values, rest[-len(options.rest) :])


def _spelt_out(words: Sequence[str]) -> list[str]:
    """A short option may follow switches, and run into its value: `-iv/a:/b` gives `-v=/a:/b`."""
    return [_SHORT.sub(lambda it: f"-{it[1]}={it[2]}" if it[2] else f"-{it[1]}", w) for w in words]


def container_server(line: CommandLine) -> ConfiguredServer:
    """Only the variables that are passed with `-e` reach it. No other option is followed."""
    options, env = run_options(line.words), {}
    image, *args = options.rest
    if options.all("--entrypoint"):
        raise UnusableError("It replaces its image's entry point, which litmus cannot do.")
    if not is_package(f"oci/{image}"):
        raise UnusableError("Its image is not named in a way that litmus can fetch.")
    for name, equals, value in (it.partition("=") for it in options.all("-e", "--env")):
        env[name] = value if equals else line.env.get(name, f"${{{name}}}")
    return ConfiguredServer(target=f"oci/{image}", server_args=args, server_env=env)


def engine_options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option after an engine's name, with what may be its value. No option is refused."""
    start = next((n for n, word in enumerate(words) if program_name(word) in ENGINES), len(words))
    for word, following in pairwise([*_spelt_out(words[start:]), ""]):
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            yield name, value if equals else following if name in _VALUED else ""


def mounted_source(option: str, value: str) -> str | None:
    """The path on this machine that an option shows the container."""
    if option in ("-v", "--volume"):
        source = re.match(r"(?:[A-Za-z]:(?=[\\/]))?(?:\$\{[^{}]*\}|[^:])+", value)
    else:
        source = re.search(r"(?:(?<=\bsrc=)|(?<=\bsource=))[^,]+", value)
    return source[0] if source and option in ("-v", "--volume", "--mount") else None
