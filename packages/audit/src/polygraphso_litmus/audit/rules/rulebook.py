"""Every rule, by id: those that grade one target, and those for a set-up."""

from polygraphso_litmus.audit.rules.declared import SETUP_RULES
from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.evidence import rulebook

FAMILIES: dict[str, tuple[Rule, ...]] = rulebook.FAMILIES | {
    "How a machine or project is set up": tuple(one.rule for one in SETUP_RULES.values())
}
RULES: dict[str, Rule] = {rule.id: rule for family in FAMILIES.values() for rule in family}
