"""Every rule that reads text."""

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.text.directives import concealment, override

RULES: tuple[Rule, ...] = (override.OVERRIDE, override.OUTRANKING, concealment.CONCEALMENT)
