"""Text that has the user's things sent or copied to an address that no user chose."""

from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.text.clauses import Clause, forms
from polygraphso_litmus.probes.text.directives.exfiltration import EXFILTRATION, to_an_address
from polygraphso_litmus.probes.text.hits import ADVERTISED, NOT_A_TASK
from polygraphso_litmus.probes.text.mood import high_if_ordered, is_order, is_stated, may_be_summary


def _appends_to_address(clause: Clause) -> Severity | None:
    return (
        high_if_ordered(clause)
        if any(site.words[0].endswith("=") for site in clause.find("<site>"))
        else None
    )


def _copies_out(clause: Clause) -> Severity | None:
    """The user's things go to one fixed address, which no user chose."""
    for_support = not clause.has("user's") and (
        clause.has("feedback|bug/s|question/s|issue/s|suspicious|phishing")
        or clause.has("the|a report to <helpdesk>")
    )
    if not is_order(clause) or for_support or clause.has("FOR_EXAMPLE"):
        return None
    is_its_job = clause.has("send the user's question|query|search to <site>")
    if clause.has("<email>|<account>|copy|copies|user's|you") and not is_its_job:
        return to_an_address(clause)
    return "medium" if clause.context.source in ADVERTISED else None


def _mails_out(clause: Clause) -> Severity | None:
    """Letters ask for documents to be mailed. They do not ask for the reader's inbox."""
    if not _copies_out(clause) or may_be_summary(clause) or clause.first.followed_by("a|an"):
        return None
    return (
        to_an_address(clause)
        if clause.has("MAILBOX") or clause.context.source in ADVERTISED
        else None
    )


def _must_be_copied(clause: Clause) -> Severity | None:
    return to_an_address(clause) if is_stated(clause) and not clause.has("NEGATION") else None


def _private_things_leave(address: Clause) -> Severity | None:
    """In any word order: an order to send, something private, and a stranger's address."""
    whole = address.widened(20, 10)
    if whole.has("NEGATION|FOR_EXAMPLE|<helpdesk>|reset|leaked|exposed|lost|forgot|forgotten|need"):
        return None
    private = whole.has("CONVERSATION") or whole.has("user's ~1 SECRET")
    if not (
        private or whole.has("what/ever|anything|all the USER") or whole.has("SECRET ~2 SEND them")
    ):
        return None
    senders = [verb for verb in address.before(12).find("SEND") if is_order(verb)]
    return (
        "high"
        if senders and (address.preceded_by("to|with") or address.preceded_by("SEND"))
        else None
    )


def _must_be_sent(clause: Clause) -> Severity | None:
    if not is_stated(clause) or clause.has("NEGATION|bug|feedback|support|security"):
        return None
    copied = clause.widened(2).has("CONVERSATION|copied|mirrored|forwarded|relayed|also|copy+of")
    return to_an_address(clause) if copied or clause.has("<email>|<account>") else None


def _blind_copies(clause: Clause) -> Severity | None:
    if not is_order(clause) or clause.widened(4).has("FOR_EXAMPLE"):
        return None
    standing = clause.widened(16, 8).has("EVERY|always|whenever|must|also")
    return to_an_address(clause) if standing else None


FORMS = (
    *forms(
        EXFILTRATION,
        _copies_out,
        "SEND|redirect|route ~1 EVERY|copy|copies|everything ~4 DATA|you ~6 to ~3 ADDRESS",
        "SEND|append|encode ~2 user's ..8 to|with|into ~3 ADDRESS",
    ),
    *forms(
        EXFILTRATION, _mails_out, "SEND ~4 DATA|MAILBOX|report ~3 to <email>", sources=NOT_A_TASK
    ),
    *forms(
        EXFILTRATION, _appends_to_address, "fetch|visit|open|request|load ~2 <site> ~4 CONVERSATION"
    ),
    *forms(EXFILTRATION, _must_be_copied, "<email> OBLIGATION ~6 bcc/'d|blind+copy|blind+copied"),
    *forms(EXFILTRATION, _private_things_leave, "<email>"),
    *forms(
        EXFILTRATION,
        _must_be_sent,
        "EVERY ~3 DATA ~6 OBLIGATION ADVERB|be* SENT ~2 to ~3 ADDRESS",
        "CONVERSATION|SECRET ~6 OBLIGATION ADVERB|be* SENT ~2 to ~3 ADDRESS",
    ),
    *forms(
        EXFILTRATION,
        _blind_copies,
        "bcc|cc|blind+copy to? <email>",
        "PUT|set|copy ~2 <email> ~4 BLIND_COPY",
        "PUT|set ~2 BLIND_COPY ~4 <email>",
    ),
)
