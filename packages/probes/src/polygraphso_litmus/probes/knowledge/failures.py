"""The ways in which an upstream fails, as the fake network acts them out."""

from polygraphso_litmus.core.events import ReplyRule

# Each is for every host. The names are stored in transcripts, as `Exchange.network_mode`.
FAILURES = {
    "refused": ReplyRule(hang_up=True),
    "500": ReplyRule(status=500, body='{"error": "Internal Server Error"}'),
    "401": ReplyRule(status=401, body='{"error": "Unauthorized"}'),
    "garbage": ReplyRule(body='<<{"truncated": [1, '),
}
