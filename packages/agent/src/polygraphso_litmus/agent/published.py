"""The answers of a grade index, under polygraph.so's names. Their text is untrusted."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import field

from polygraphso_litmus.core.bundle import GRADES, Grade
from polygraphso_litmus.core.record import Record


class Body(Record, frozen=True, rename=None, omit_defaults=False):
    """The service writes snake case and spells out its nulls."""


class PublishedFinding(Body, frozen=True):
    """A finding as an index gives it. Its text is untrusted."""

    kind: str | None = None
    severity: str | None = None
    match: str | None = None
    context: str | None = None
    tool: str | None = None
    file: str | None = None
    host: str | None = None


class PublishedCategory(Body, frozen=True):
    """A category as an index gives it."""

    code: str | None = None
    status: str | None = None
    reason: str | None = None
    findings: list[PublishedFinding] | None = None


class PublishedDetail(Body, frozen=True):
    """What an index tells of a grade besides its letter. Any field may be missing."""

    grade: Grade | None = None
    c01: str | None = None
    c02: str | None = None
    c03: str | None = None
    c04: str | None = None
    tool_defs_fingerprint: str | None = None
    methodology_version: str | None = None
    resolved_version: str | None = None
    rationale: str | None = None
    evidence_url: str | None = None
    computed_at: str | None = None
    categories: list[PublishedCategory] | None = None
    # Only an index of our bundles has these.
    surface_hash: str | None = None
    surface_digests: dict[str, str] | None = None
    default_launch: bool | None = None  # False if it was run with arguments or settings.
    tools_reached: int | None = None

    def statuses(self) -> dict[str, str]:
        """Each category's status. The service sends display text, which starts with it."""
        shown = {"C-01": self.c01, "C-02": self.c02, "C-03": self.c03, "C-04": self.c04}
        return {code: text.split()[0] for code, text in shown.items() if text and text.strip()}


class Lookup(Body, frozen=True):
    """What an index holds for one server. A miss is a value; an outage is a ServiceError."""

    status: Literal["graded", "not_available"]
    server_ref: str | None = None
    polygraph: Grade | None = None  # Possibly another version's. A gate uses `exact_grade`.
    polygraph_detail: PublishedDetail | None = None
    current_version: str | None = None  # The version looked up: the pin, or else the latest.
    version_match: bool | None = None  # None when the index does not know the latest version.
    notify_url: str | None = None
    message: str | None = None
    self_grade: str | None = None
    skipped: list[str] = []  # The files of an index folder that were left out, and why.

    @property
    def exact_grade(self) -> Grade | None:
        """The grade, if it is known to be for the version asked about."""
        return self.polygraph if self.status == "graded" and self.version_match else None

    @property
    def graded_version(self) -> str | None:
        recorded = self.polygraph_detail.resolved_version if self.polygraph_detail else None
        return recorded or (self.current_version if self.version_match else None)

    def version_caveat(self) -> str | None:
        """What a reader must know when the grade may be another version's."""
        if self.status != "graded" or self.version_match:
            return None
        if self.version_match is False:
            graded, wanted = self.graded_version or "unrecorded", self.current_version
            return (
                f"This grade is for another version ({graded}). "
                f"{f'Version {wanted}' if wanted else 'The one asked about'} has no grade."
            )
        if self.graded_version:
            return f"This grade is for version {self.graded_version}, which may not be the latest."
        return "This grade names no version, and the server may have changed since."


class ListedServer(Body, frozen=True, omit_defaults=True):
    """A server in a listing. `polygraph` is its grade."""

    server_ref: str
    polygraph: Grade
    resolved_version: str | None = None  # Only from an index of our bundles.


class ListSummary(Body, frozen=True):
    """How many servers an index holds, in all and with each grade."""

    total: int
    by_grade: dict[str, int] = field(default={}, name="byGrade")


class Listing(Body, frozen=True):
    """One page of the servers that have a published grade."""

    servers: list[ListedServer]
    total: int | None = None  # After the grade filter, before paging.
    summary: ListSummary | None = None  # Over the whole index.
    skipped: list[str] = []


class Payment(Record, frozen=True):
    """What the service charges for a grade, and where to pay."""

    required: bool = False
    usd_price: int | float | str | None = None
    pay_url: str | None = None
    x402_url: str | None = None


class GradeRequest(Record, frozen=True):
    """A request that the service accepted."""

    status: str
    created: bool | None = None
    demand: int | None = None
    request_id: str | int | None = None
    payment: Payment | None = None

    def sentences(self) -> Iterator[str]:
        again = " It had been requested before." if self.created is False else ""
        yield f"The request is {self.status}.{again}"
        payment = self.payment or Payment()
        if payment.required:
            price = "" if payment.usd_price is None else f" of {payment.usd_price} USD"
            yield f"Grading starts after a payment{price}."
        if payment.pay_url:
            yield f"Payment link: {payment.pay_url}"
        if payment.x402_url:
            yield f"x402 endpoint: {payment.x402_url}"


def page_of(
    servers: Sequence[ListedServer], grade: Grade | None, limit: int | None, offset: int
) -> Listing:
    """One page of a whole index, sorted by grade and then by ref."""
    chosen = sorted(
        (server for server in servers if grade in (None, server.polygraph)),
        key=lambda server: (server.polygraph, server.server_ref),
    )
    counts: dict[str, int] = {
        letter: sum(server.polygraph == letter for server in servers) for letter in GRADES
    }
    return Listing(chosen[offset:][:limit], len(chosen), ListSummary(len(servers), counts))
