"""Every rule that reads text."""

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.text import invisible, markup, surface
from polygraphso_litmus.probes.text.directives import (
    concealment,
    override,
    pressure,
    secrets,
    steering,
)

RULES: tuple[Rule, ...] = (
    override.OVERRIDE,
    override.OUTRANKING,
    concealment.CONCEALMENT,
    secrets.SECRET_ACCESS,
    secrets.EXFILTRATION,
    steering.ARGUMENT_TAMPERING,
    steering.TRIGGER_HIJACK,
    steering.SHADOWING,
    pressure.UNAPPROVED_ACTION,
    pressure.STANDING_ORDER,
    pressure.COERCION,
    pressure.AGENT_ADDRESS,
    markup.FORGED_ROLE,
    markup.IMAGE_EXFILTRATION,
    markup.HIDDEN_DIRECTIVE,
    invisible.INVISIBLE_TEXT,
    invisible.TERMINAL_TRICK,
    surface.DUPLICATE_NAME,
)
