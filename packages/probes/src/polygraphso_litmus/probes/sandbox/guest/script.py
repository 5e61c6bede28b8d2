"""The replies that the harness has chosen, in place of the fake network's usual ones."""

from collections.abc import Mapping, Sequence

# The JSON form of `core.events.ReplyRule`, which leaves out defaults.
Rule = Mapping[str, object]


class Script:
    def __init__(self, pages: Mapping[str, str], standing: Sequence[Rule] = ()) -> None:
        self.pages = pages
        self.current: Sequence[Rule] = ()  # Changed between calls. These come first.
        self._standing = standing

    def rule_for(self, host: str, method: str, target: str) -> Rule:
        """Empty if the usual reply applies."""
        for rule in (*self.current, *self._standing):
            pattern = str(rule.get("host", "*"))
            if (
                (host.endswith(pattern[1:]) if pattern.startswith("*") else host == pattern)
                and rule.get("method", method) == method
                and target.startswith(str(rule.get("path", "")))
            ):
                return rule
        return {}

    def refuses(self, host: str) -> bool:
        """Whether to hang up on every connection to the host, before any request."""
        return bool(self.rule_for(host, "", "").get("hangUp"))
