"""What a rule says of an effect, before it is given its place in a file."""

from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule

RUN_TIME_ADDRESS = "an address that is chosen at run time"


class Alert(NamedTuple):
    rule: Rule
    what: str
    fails: bool  # Otherwise it is an advisory.
    host: str = ""
