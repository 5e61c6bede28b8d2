"""What litmus adds to a launch, and what it knows when it chooses that."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from polygraphso_litmus.probes.launch.documented import Documented
from polygraphso_litmus.probes.launch.failure import Failure
from polygraphso_litmus.probes.launch.made_up import PlantSecret, Value, made_up
from polygraphso_litmus.probes.staging.interface import Staged


class Additions(Struct, frozen=True):
    env: Mapping[str, Value] = {}
    mode: tuple[str, ...] = ()  # The subcommand or option that makes it speak on stdio.
    args: tuple[Value, ...] = ()
    writable: tuple[str, ...] = ()  # Staged folders that the target gets a throw-away copy of.
    web_ports: tuple[int, ...] = ()  # On loopback, where it expects an application to listen.
    starts_in_home: bool = False  # And not in the sample project.
    guesses: int = 0  # How often variables were chosen that no error had named.

    @property
    def files(self) -> dict[str, str]:
        values = (*self.env.values(), *self.args)  # An argument may be --flag=PATH.
        return {one.text.rpartition("=")[2]: one.file for one in values if one.file}


class Case(Struct, frozen=True):
    """A failed launch or call."""

    failure: Failure
    additions: Additions
    staged: Staged
    documented: Documented
    variables: Collection[str]  # Those that it had apart from the additions.
    arguments: Collection[str]  # Likewise.
    plant: PlantSecret

    def made_up(self, name: str, example: str = "", prefix: str = "") -> Value:
        known = self.documented.variable(name)
        return made_up(
            name,
            example or known.example,
            self.plant,
            package=self.staged.package_names,
            is_secret=known.is_secret,
            kind=known.kind,
            prefix=prefix,
        )
