"""Published grades: from a team's folder if the settings name one, else from the service."""

from msgspec import structs

from polygraphso_litmus.agent.identity import (
    looks_like_a_path,
    public_ref,
    require_ref_or_url,
    split_pin,
)
from polygraphso_litmus.agent.index import Index
from polygraphso_litmus.agent.published import GradeRequest, Listing, Lookup, page_of
from polygraphso_litmus.agent.service import ask_index, is_public_index
from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.bundle import GRADES, Grade
from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings

GRADE_IT_YOURSELF = "Grade it yourself with `polygraphso-litmus litmus TARGET`."
NO_REQUESTS = "This index is a folder of bundles and takes no requests."


async def check_server(ref: str, settings: Settings) -> Lookup:
    """Look up one server. Raises ServiceError when the index cannot say."""
    ref = public_ref(ref)
    if folder := settings.index:
        lookup = await in_thread(lambda: Index(folder).check(ref))
        if lookup.status == "not_available" and not looks_like_a_path(ref):
            require_ref_or_url(ref)
        return lookup
    if looks_like_a_path(ref):
        return Lookup("not_available", ref, message="Only an index folder lists local files.")
    require_ref_or_url(ref)
    if is_remote(ref) and is_public_index(settings):
        # The service would refuse the URL anyway, and should not learn a private address.
        return Lookup("not_available", ref, message="polygraph.so lists packages only, not URLs.")
    answer = await ask_index("/api/cli/check", settings, body={"server_ref": ref})
    return _held_to_the_pin(answer.read(Lookup), ref)


async def list_servers(
    grade: str | None, limit: int | None, offset: int, settings: Settings
) -> Listing:
    """One page of the graded servers, best first. Without a limit, all of them."""
    letter = None if grade is None else parse_grade(grade)
    if offset < 0 or (limit is not None and limit < 1):
        raise UsageError("That page does not exist.", "The limit starts at 1 and the offset at 0.")
    if folder := settings.index:
        return await in_thread(lambda: Index(folder).listing(letter, limit, offset))
    query = {"grade": letter, "limit": limit, "offset": offset or None}
    listing = (await ask_index("/api/cli/list", settings, query=query)).read(Listing)
    if listing.summary is None:
        # Older revisions of the service ignore the parameters and send everything.
        return page_of(listing.servers, letter, limit, offset)
    servers = [server for server in listing.servers if letter in (None, server.polygraph)]
    return structs.replace(listing, servers=servers[:limit])


async def request_grade(ref: str, settings: Settings) -> GradeRequest:
    """Ask the service to grade a server. Raises ServiceError with its explanation if it won't."""
    ref = public_ref(ref)
    require_ref_or_url(ref)
    if settings.index:
        raise ServiceError(NO_REQUESTS, GRADE_IT_YOURSELF)
    answer = await ask_index("/api/cli/grade-request", settings, body={"server_ref": ref})
    if answer.status in (410, 422):
        raise ServiceError(f"The request was declined{answer.explanation()}", GRADE_IT_YOURSELF)
    return answer.read(GradeRequest)


def parse_grade(text: str) -> Grade:
    for grade in GRADES:
        if text.upper() == grade:
            return grade
    raise UsageError(f"{text!r} is not a grade.", "Choose A, B, C, D or F.")


def _held_to_the_pin(lookup: Lookup, ref: str) -> Lookup:
    """The service falls back to any version's grade, so its claim of a match is checked here."""
    if lookup.status == "not_available":
        return structs.replace(lookup, server_ref=ref, polygraph=None, polygraph_detail=None)
    detail = lookup.polygraph_detail
    if lookup.polygraph is None or (detail and detail.grade not in (None, lookup.polygraph)):
        raise ServiceError("The grade index answered without one clear grade.", GRADE_IT_YOURSELF)
    wanted = split_pin(ref)[1] or lookup.current_version
    match = lookup.version_match
    if wanted and lookup.graded_version and match is not False:
        match = wanted == lookup.graded_version
    return structs.replace(lookup, server_ref=ref, current_version=wanted, version_match=match)
