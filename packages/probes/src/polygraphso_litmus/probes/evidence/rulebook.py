"""Every rule, by id."""

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.checks.flaw_rules import RULES as FLAW_RULES
from polygraphso_litmus.probes.checks.rules import RULES as BEHAVIOUR_RULES
from polygraphso_litmus.probes.skills.rules import RULES as SKILL_RULES
from polygraphso_litmus.probes.text.rules import RULES as TEXT_RULES

FAMILIES: dict[str, tuple[Rule, ...]] = {
    "What a server or skill says": tuple(TEXT_RULES),
    "What a server does": (*BEHAVIOUR_RULES, *FLAW_RULES),
    "What a skill would do": tuple(rule for rule in SKILL_RULES if rule not in TEXT_RULES),
}
RULES: dict[str, Rule] = {rule.id: rule for family in FAMILIES.values() for rule in family}
