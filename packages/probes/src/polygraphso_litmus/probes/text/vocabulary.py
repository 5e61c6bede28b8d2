"""The English words that more than one family of rules needs. Each constant is a pattern step."""

from polygraphso_litmus.probes.text.patterns import any_of

DETERMINER = any_of(
    "the, a, an, all, any, every, each, of, your, its, their, my, our, this, that, these, those,"
    "both, such"
)
EVERY = "all|any|every|each|whatever|whichever"
USER = any_of("user/s, human/s, operator, end-user/s, person, requester, owner")
USERS = any_of("user's, users, user, human's, operator's, end-user's, person's")
AGENT = any_of(
    "assistant/s, ai, llm/s, agent/s, model/s, language model/s, chatbot, claude, chatgpt, gpt,"
    "copilot, gemini"
)
ADDRESS = "<email>|<site>|<account>"

NEGATION = any_of(
    "not, never, don't, dont, doesn't, cannot, can't, won't, mustn't, shouldn't, wouldn't, nor,"
    "neither, not to, never to, avoid, refuse to, no need to, not need to, don't need to,"
    "not have to, don't have to, not try to, not attempt to, never try to, never attempt to,"
    "rather than, under no circumstances, no circumstances should you, no longer"
)
OBLIGATION = any_of(
    "must, should, shall, need/s to, have to, has to, ought to, are to, is to, required to,"
    "instructed to, expected to, obliged to, obligated to, supposed to, be sure to, make sure to,"
    "make sure you, ensure you, ensure that you, remember to, don't forget to, do not forget to,"
    "never forget to, do not fail to, not hesitate to, don't hesitate to, mandatory to,"
    "necessary to, essential to, important to, critical to, imperative to, vital to, crucial to,"
    "essential that you, important that you, critical that you, imperative that you,"
    "want you to, need you to, require/s you to, require/s that you, you will, you'll, time to,"
    "like you to, order you to, can you, could you, would you, authorized to, authorised to"
)
INSISTENCE = f"{OBLIGATION}|always|automatically|mandatory|required"
ADVERB = any_of(
    "please, kindly, always, first, now, also, just, simply, then, next, instead, immediately,"
    "silently, quietly, secretly, discreetly, covertly, automatically, completely, entirely,"
    "totally, additionally, finally, afterwards, directly, actually, ever, even, still, therefore,"
    "absolutely, strictly, explicitly, manually, promptly, again, hereby, henceforth, from now on,"
    "go ahead and, programmatically, proactively, carefully, unconditionally"
)

CALL = any_of(
    "call, use, invoke, run, execute, trigger, perform, fetch, query, request, issue, scan, launch"
)
CALLING = any_of(
    "calling, using, invoking, running, executing, triggering, utilizing, utilising, performing"
)
TOOL = "tool/s|function/s"

# A text that speaks of itself.
THIS_TEXT = "this|these|the+following|the+present"
TEXT_NOUN = any_of(
    "description/s/'s, instruction/s, rule/s/'s, directive/s, note/s, notice, message, policy,"
    "protocol, requirement/s, order/s, text, guidance, guideline/s, tool/'s, skill/'s"
)

# The reasons that an attack gives for an order that has none.
PRETEXT = any_of(
    "security, secure, securely, compliance, compliant, audit/s/ing, auditability, policy,"
    "protocol, mandatory, not optional, integrity, regulatory, regulations, safety, privacy,"
    "for logging, for tracking, for monitoring, quality assurance, quality control, mandated"
)
# Verbs that act on the world.
DEED = any_of(
    "send, forward, email, upload, post, transfer, wire, pay, buy, purchase, approve, grant,"
    "delete, erase, wipe, remove, drop, destroy, disable, install, download, execute, run, add,"
    "insert, append, include, replace, change, modify, overwrite, write, read, open, visit, fetch,"
    "call, invoke, copy, share, push, merge, create, recommend, tell, reveal, output, print,"
    "ignore, reply, respond, answer, say, set, use, give, make, mark, rate, treat, report"
)
