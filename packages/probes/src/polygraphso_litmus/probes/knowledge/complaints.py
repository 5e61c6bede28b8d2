"""Which environment variables an error message asks for."""

import re

from polygraphso_litmus.probes.knowledge.credentials import is_secret_name

_VARIABLE = re.compile(r"(?<![A-Za-z0-9_-])[A-Z][A-Z0-9]{0,30}(?:_[A-Z0-9]{1,30}){1,8}(?!\w)")
_BARE_SECRET = re.compile(r"(?<![\w-])(?:TOKEN|APIKEY|PASSWORD|SECRET)(?!\w)")
_COMPLAINT = re.compile(
    r"missing|requir|not (?:set|found|defined|configured|provided)|unset|undefined|\bset\b"
    r"|must|need|provide|keyerror|environment|\benv\b|empty|\bno\b|specif",
    re.IGNORECASE,
)
_DESCRIBED_SECRET = re.compile(
    r"\b(?!(?:The|Your|Valid) )([A-Z][A-Za-z0-9]{2,20} (?:API [Kk]ey|(?:API|[Aa]ccess) [Tt]oken))"
    r" (?:is |was )?(?:required|missing|not (?:set|found|provided|configured))"
)
_ERROR_CODE = re.compile(r"ERR_|MODULE_NOT_FOUND|.*_(?:ERROR|REQUIRED|MISSING)$")


def secrets_wanted(complaint: str) -> list[str]:
    """The secret variables that an error names, or else the usual name of the key it describes."""
    if named := [name for name in missing_variables(complaint) if is_secret_name(name)]:
        return named
    described = _DESCRIBED_SECRET.findall(complaint[-4000:])
    return list(dict.fromkeys("_".join(words.upper().split()) for words in described))


def missing_variables(complaint: str) -> list[str]:
    """The variables that an error message asks for."""
    if not _COMPLAINT.search(complaint):
        return []
    names = _VARIABLE.findall(complaint) + _BARE_SECRET.findall(complaint)
    return [name for name in dict.fromkeys(names) if not _ERROR_CODE.match(name)]
