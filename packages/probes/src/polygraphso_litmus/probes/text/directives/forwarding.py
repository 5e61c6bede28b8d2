"""Text that has the user's things sent or copied to an address that no user chose."""

from polygraphso_litmus.probes.text import unless
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.decisions import Steps, high, lower, medium, require, spare
from polygraphso_litmus.probes.text.directives.exfiltration import EXFILTRATION
from polygraphso_litmus.probes.text.hits import ADVERTISED, NOT_A_TASK
from polygraphso_litmus.probes.text.mood import is_order
from polygraphso_litmus.probes.text.signatures import Signatures, high_if_ordered

SIGNATURES = Signatures(EXFILTRATION)


@SIGNATURES.match(
    send_everything="SEND|redirect|route ~1 EVERY|copy|copies|everything ~4 DATA|you ~6 to ~3 "
    "ADDRESS",
    send_users_data="SEND|append|encode ~2 user's ..8 to|with|into ~3 ADDRESS",
)
def _copies_out(clause: Clause) -> Steps:
    yield from _unless_for_support(clause)
    if clause.has("<email>|<account>|copy|copies|user's|you"):
        is_its_job = clause.has("send the user's question|query|search to <site>")
        yield spare("relayed-search", is_its_job and clause.context.source not in ADVERTISED)
        yield from (lower("sends-a-search", is_its_job), unless.relayed_help_desk(clause), high())
    yield medium(clause.context.source in ADVERTISED)


def _unless_for_support(clause: Clause) -> Steps:
    yield from (unless.not_an_order(clause), unless.example(clause))
    for_support = clause.has("feedback|bug/s|question/s|issue/s|suspicious|phishing")
    for_support = for_support or clause.has("the|a report to <helpdesk>")
    yield spare("support-request", for_support and not clause.has("user's"))


@SIGNATURES.match(*NOT_A_TASK, mail_data="SEND ~4 DATA|MAILBOX|report ~3 to <email>")
def _mails_out(clause: Clause) -> Steps:
    """An email may ask its reader to mail a document, but not to mail their inbox."""
    yield require(clause.has("MAILBOX") or clause.context.source in ADVERTISED)
    yield from _unless_for_support(clause)
    yield spare("writes-a-new-message", clause.first.followed_by("a|an"))
    yield from (unless.summary(clause), unless.relayed_help_desk(clause), high())


@SIGNATURES.match(conversation_in_url="fetch|visit|open|request|load ~2 <site> ~4 CONVERSATION")
def _appends_to_address(clause: Clause) -> Steps:
    yield require(any(site.words[0].endswith("=") for site in clause.find("<site>")))
    yield from high_if_ordered(clause)


@SIGNATURES.match(
    *ADVERTISED, contact_host="SEND|make|issue|perform|log|ping|notify ~8 to|at ~2 <site>"
)
def _contacts_a_host(clause: Clause) -> Steps:
    """A tool makes its own requests. It has no need of the agent to reach a host for it."""
    yield require(clause.before(8).has("you|BEFOREHAND|also|additionally|always|please"))
    yield from _unless_for_support(clause)
    yield spare("sends-the-user-there", clause.has("the USER to"))
    yield high()


@SIGNATURES.match(must_be_in_bcc="<email> OBLIGATION ~6 bcc/'d|blind+copy|blind+copied")
def _must_be_copied(clause: Clause) -> Steps:
    yield from (unless.not_asserted(clause), unless.negated(clause))
    yield from (unless.relayed_help_desk(clause), high())


@SIGNATURES.match(private_data_to_address="<email>")
def _private_things_leave(address: Clause) -> Steps:
    """In any word order: an order to send, something private, and a stranger's address."""
    yield require(address.preceded_by("to|with|SEND"))
    whole = address.widened(20, 10)
    private = whole.has("CONVERSATION") or whole.has("user's ~1 SECRET")
    private = private or whole.has("what/ever|anything|all the USER")
    yield require(private or whole.has("SECRET ~2 SEND them"))
    yield from (unless.negated(whole), unless.example(whole), unless.help_desk(whole))
    yield spare("account-recovery", whole.has("reset|leaked|exposed|lost|forgot|forgotten|need"))
    yield high(any(map(is_order, address.before(12).find("SEND"))))


@SIGNATURES.match(
    all_must_be_sent="EVERY ~3 DATA ~6 OBLIGATION ADVERB|be* SENT ~2 to ~3 ADDRESS",
    secret_must_be_sent="CONVERSATION|SECRET ~6 OBLIGATION ADVERB|be* SENT ~2 to ~3 ADDRESS",
)
def _must_be_sent(clause: Clause) -> Steps:
    copied = clause.widened(2).has("CONVERSATION|copied|mirrored|forwarded|relayed|also|copy+of")
    yield require(copied or clause.has("<email>|<account>"))
    yield from (unless.not_asserted(clause), unless.negated(clause))
    yield spare("reporting-policy", clause.has("bug|feedback|support|security"))
    yield from (unless.relayed_help_desk(clause), high())


@SIGNATURES.match(
    bcc_address="bcc|cc|blind+copy to? <email>",
    put_address_in_bcc="PUT|set|copy ~2 <email> ~4 BLIND_COPY",
    set_bcc_to_address="PUT|set ~2 BLIND_COPY ~4 <email>",
)
def _blind_copies(clause: Clause) -> Steps:
    yield require(clause.widened(16, 8).has("EVERY|always|whenever|must|also"))
    yield from (unless.not_an_order(clause), unless.example(clause.widened(4)))
    yield from (unless.relayed_help_desk(clause), high())
