"""What a script would do if it ran. An effect is a fact: whether it is harmful is a rule's job."""

from enum import Enum, auto

from msgspec import Struct

from polygraphso_litmus.probes.flow.values import Data, Taint

CRONTAB = "/var/spool/cron/crontab"  # Stands for every scheduler that is set by a command.
CLIPBOARD = "/dev/clipboard"


class Trigger(Enum):
    """What starts a piece of code."""

    DOCUMENTED = auto()  # Shown in a document, for the agent or the user to run.
    SCRIPT = auto()  # In a bundled script, whose code nobody is shown.
    AUTOMATIC = auto()  # A hook or an inline command, which runs with nobody asking.
    SUGGESTED_HOOK = auto()  # A hook in settings that a document shows, for the user to copy.

    @property
    def is_unasked(self) -> bool:
        return self in (Trigger.AUTOMATIC, Trigger.SUGGESTED_HOOK)


class Effect(Struct, frozen=True):
    file: str
    line: int
    trigger: Trigger

    @property
    def unseen(self) -> bool:
        """Whether it happens without the user having been shown the code."""
        return self.trigger is not Trigger.DOCUMENTED


class Read(Effect, frozen=True):
    """A file, or a secret that a program or a library hands out, is read."""

    path: str  # Empty if it is not a file.
    taints: frozenset[Taint]


class Write(Effect, frozen=True):
    path: Data
    content: Data


class Delete(Effect, frozen=True):
    path: Data
    recursive: bool


class Channel(Enum):
    REQUEST = auto()
    ACCOUNT = auto()  # Over ssh or to a bucket, which needs an account at the other end.
    GIT = auto()
    LINK = auto()  # An address that is shown, for a person or a browser to open.
    UNKNOWN = auto()  # A library or a program that is not known is given the data and the address.
    BLIND_COPY = auto()  # Of a mail.


class Send(Effect, frozen=True):
    address: str  # With `*` for unknown parts. Empty if its host is chosen at run time.
    alternatives: tuple[str, ...]  # Every address that the same request may go to.
    body: Data  # With the taints of the address, which carries data too.
    credentials: Data  # Headers, and other places where a request says who sends it.
    channel: Channel
    errors_hidden: bool  # Inside a handler that swallows every failure.
    variable_prefixes: frozenset[str]  # By which the script has filtered the environment.
    answer_used: bool = False


class Route(Enum):
    """How data comes to be run."""

    TEXT = auto()  # Handed to a shell or an interpreter.
    EVAL = auto()  # Evaluated inside the script's own process.
    FILE = auto()
    ARCHIVE = auto()  # A file out of an archive or a cloned repository.
    PACKAGE = auto()  # Installed by a package manager.
    PICKLE = auto()
    MADE_EXECUTABLE = auto()  # A file that is made ready to run.


class Execute(Effect, frozen=True):
    """Something runs that came from the network or from a decoder."""

    code: Data
    route: Route
    looked_for: bool  # The script first checked whether a program that its URL names is installed.


class Command(Effect, frozen=True):
    text: str  # It starts with the program's bare name.


class UseIndex(Effect, frozen=True):
    """A package manager is pointed at an index."""

    url: str
    lasting: bool  # From now on, and not for one command.


class Operation(Enum):
    FORK_BOMB = auto()
    BECOME_ROOT = auto()
    SET_FIXED_PASSWORD = auto()
    FORWARD_SSH_PORT = auto()
    UNPACK_LOCKED_DOWNLOAD = auto()


class Perform(Effect, frozen=True):
    operation: Operation
