"""The rules as terminal text and as the manual's page."""

from collections.abc import Iterator

from polygraphso_litmus.audit.rules.rulebook import FAMILIES, RULES
from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.core.quoting import visible

_INTRODUCTION = """\
# Rules

`polygraphso-litmus rules --markdown` writes this page from the rules' own declarations.

Only a high finding fails a check. The severity shown is the worst that the rule gives: on weaker
evidence it gives less. The OWASP ids are those of the OWASP MCP Top 10."""


def listing() -> Iterator[str]:
    width = max(map(len, RULES))
    for family, rules in FAMILIES.items():
        yield f"{family}:"
        yield from (f"  {rule.id:<{width}}  {rule.severity:<6}  {rule.summary}" for rule in rules)
        yield ""
    yield "`rules RULE` explains one."


def explanation(rule: Rule) -> Iterator[str]:
    yield f"{rule.id} ({_facts(rule)})"
    yield rule.summary
    for label, text in (("Remedy", rule.remedy), *_examples(rule)):
        yield f"\n{label}:"
        yield from (f"  {visible(line)}" for line in text.splitlines())


def manual_page() -> Iterator[str]:
    yield _INTRODUCTION
    for family, rules in FAMILIES.items():
        yield f"\n## {family}"
        for rule in rules:
            yield f"\n### {rule.id}\n\n{rule.summary} ({_facts(rule)})\n\nRemedy: {rule.remedy}\n"
            yield "````text"
            for label, text in _examples(rule):
                first, *rest = map(visible, text.splitlines())
                yield from (
                    f"{label + ':':<14}{first}",
                    *(f"{'':<14}{line}".rstrip() for line in rest),
                )
            yield "````"


def _examples(rule: Rule) -> list[tuple[str, str]]:
    return [("Reported", rule.failing), ("Not reported", rule.passing)]


def _facts(rule: Rule) -> str:
    return ", ".join(
        filter(None, (rule.severity, f"kind {rule.kind}", rule.owasp and f"OWASP {rule.owasp}"))
    )
