from typing import Annotated

import typer

from polygraphso_litmus.cli.run_flags import JsonFlag
from polygraphso_litmus.cli.terminal import print_json
from polygraphso_litmus.core.errors import UsageError

_RuleId = Annotated[str | None, typer.Argument(metavar="[RULE]", help="The rule to explain.")]
_MarkdownFlag = Annotated[bool, typer.Option("--markdown", help="Print the page docs/rules.md.")]


def command(
    rule_id: _RuleId = None, as_json: JsonFlag = False, markdown: _MarkdownFlag = False
) -> None:
    """List the rules, or explain one."""
    from difflib import get_close_matches

    from polygraphso_litmus.audit.rules.rulebook import RULES
    from polygraphso_litmus.cli.rule_report import explanation, listing, manual_page

    if rule_id is not None and rule_id not in RULES:
        guesses = "".join(f"Did you mean {name}? " for name in get_close_matches(rule_id, RULES, 1))
        raise UsageError(f"There is no rule {rule_id!r}.", f"{guesses}`rules` lists them all.")
    if as_json:
        print_json(RULES[rule_id] if rule_id else list(RULES.values()))
    else:
        print(
            *(explanation(RULES[rule_id]) if rule_id else manual_page() if markdown else listing()),
            sep="\n",
        )
