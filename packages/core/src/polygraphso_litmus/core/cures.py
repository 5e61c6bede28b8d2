"""What litmus did for a server that would not start, or answer, as it was given."""

from polygraphso_litmus.core.record import Record

RELEASE_DATE = "release-date"

_WORDING = {
    RELEASE_DATE: "it does not start as installed today, so its dependencies are those of {}",
    "newer-node": "it needs a newer Node, and ran on {}",
    "newer-python": "it needs a newer Python, and ran on {}",
    "install-scripts": "it ran with what its install scripts build offline",
    "stubs": "it ran without the native modules {}, which could not be had",
    "variables": "it was given made-up settings: {}",
    "arguments": "it was given arguments: {}",
    "stdio": "it was asked for stdio with: {}",
    "home-folder": "it refuses other programs' .env files, so it was started in the home folder",
    "local-application": "it expects an application on localhost, and got made-up replies there",
    "writable-copy": "it could write to a copy of {}",
}


class AppliedCure(Record, frozen=True):
    """One change that litmus made so that the server would run."""

    name: str
    detail: str = ""  # For people to read. It holds no secret, and is never run.

    def __str__(self) -> str:
        return _WORDING.get(self.name, "{}").format(self.detail or self.name)
