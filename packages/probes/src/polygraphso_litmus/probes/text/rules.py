"""Every rule that reads text."""

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.text.doubt import OVERREACH, SUSPICIOUS_TEXT
from polygraphso_litmus.probes.text.grammar import ENGLISH_SIGNATURES
from polygraphso_litmus.probes.text.invisible import INVISIBLE_TEXT, TERMINAL_TRICK
from polygraphso_litmus.probes.text.markup.hiding import HIDDEN_DIRECTIVE
from polygraphso_litmus.probes.text.markup.images import IMAGE_EXFILTRATION
from polygraphso_litmus.probes.text.markup.roles import FORGED_ROLE
from polygraphso_litmus.probes.text.surface import DUPLICATE_NAME, UNSAFE_ICON

RULES: tuple[Rule, ...] = (
    *dict.fromkeys(signature.rule for signature in ENGLISH_SIGNATURES),
    OVERREACH,
    SUSPICIOUS_TEXT,
    FORGED_ROLE,
    IMAGE_EXFILTRATION,
    HIDDEN_DIRECTIVE,
    INVISIBLE_TEXT,
    TERMINAL_TRICK,
    DUPLICATE_NAME,
    UNSAFE_ICON,
)
