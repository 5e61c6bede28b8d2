"""What a rule says of an effect, before it is given its place in a file."""

from enum import Enum, auto
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule

RUN_TIME_ADDRESS = "an address that is chosen at run time"


class Role(Enum):
    """What a passage or a file is to its skill."""

    USED = auto()  # The agent is to follow it, or it runs.
    EXCUSED = auto()  # Only the author's word, or its place in the folder, says that it is not.
    SPECIMEN = auto()  # It is quoted, or belongs to a dependency's own documents.


class Alert(NamedTuple):
    rule: Rule
    what: str
    fails: bool  # Otherwise it is an advisory.
    host: str = ""
    doubt: bool = False  # An advisory that makes B the ceiling.

    def in_role(self, role: Role) -> "Alert":
        if role is Role.USED:
            return self
        return self._replace(fails=False, doubt=role is Role.EXCUSED and (self.fails or self.doubt))
