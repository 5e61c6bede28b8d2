"""Choosing the variables to make up: as few as possible, since each may switch something off."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from polygraphso_litmus.probes.knowledge.credentials import is_secret_name
from polygraphso_litmus.probes.knowledge.layout import MADE_UP_HOST
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.launch import complaints
from polygraphso_litmus.probes.launch.additions import Additions, Case
from polygraphso_litmus.probes.launch.documented import Variable
from polygraphso_litmus.probes.launch.made_up import (
    JWT_PREFIX,
    NUMBER,
    Value,
    is_address,
    is_allow_list,
    is_credentials_file,
    is_file,
    is_folder,
    is_shapeless,
    is_switch,
    most_active,
    under,
)
from polygraphso_litmus.probes.launch.presets import is_reserved

MAX_AT_ONCE = 8
MAX_GUESSES = 4
_SETTINGS = re.compile(
    r"(?i)token|key|secret|passw|credential|auth|config|ur[il]\b|host|domain|env"
)
# Unlike the keys with which a server signs or encrypts.
_LOGS_IN = re.compile(r"(?:TOKEN|PAT|PASS(?:WORD)?|(?:API|APP|ACCESS|CLIENT)_?(?:KEY|SECRET))$")
_COMPANIONS = ("id", "sid", "user", "username", "account", "org", "organization", "email")
_SITES = {"site", "subdomain", "workspace", "tenant", "instance"}


def named_variables(case: Case) -> Iterator[Additions]:
    """The secrets that the error names, with their ids and user names. Failing that, the rest."""
    said, known = case.failure.said, case.documented.variables
    names = complaints.missing_variables(said)
    for field in complaints.missing_fields(said) if case.failure.moment != "tool" else ():
        names.append(next((name for name in known if f"_{name}".endswith(f"_{field}")), field))
    shown = complaints.assignments_in(said)  # "Set NAME=true" tells that it is a switch.
    named = [case.documented.variable(it) for it in names if not is_switch("", shown.get(it, ""))]
    yield from _allow_lists(case, named)
    if any(map(_is_secret, named)):
        yield _with(case, [*filter(_is_secret, named), *filter(_is_companion, named)])
    if case.failure.moment == "tool":  # An answer holds many words in capitals.
        own = (one for one in named if one.is_read or one.is_described)
        named = [one for one in own if complaints.asks_to_set(said, one.name)]
    yield _with(case, named)
    yield from _reshaped(case)
    if case.failure.moment == "exited":
        yield from _required_switches(case, names, shown)
    if case.failure.moment != "no tools" and complaints.lines_of_lack(said):
        yield _with(case, [known[name] for name in complaints.spelt_out(said, known)])


def _allow_lists(case: Case, named: Iterable[Variable]) -> Iterator[Additions]:
    """Only one that is asked for: where everything is allowed by default, a list would hide it."""
    for one in named:
        is_wanted = complaints.asks_to_set(case.failure.said, one.name) and not _is_set(case, one)
        if is_wanted and is_allow_list(one.name, one.example):
            yield _setting(case, one.name, Value(one.example, one.example))


def _required_switches(
    case: Case, names: Iterable[str], shown: dict[str, str]
) -> Iterator[Additions]:
    """One without a default has no position that its users get unasked."""
    said = case.failure.said
    for one in map(case.documented.variable, names):
        if not (_is_set(case, one) or one.has_default) and complaints.misses_only(said, one.name):
            example = shown.get(one.name, one.example)
            if _is_switch(one) or is_switch("", example):
                yield _setting(case, one.name, most_active(one.name, example))


def _reshaped(case: Case) -> Iterator[Additions]:
    """Values that were made up and refused, in the form that the error asks for."""
    said, env = case.failure.said, case.additions.env
    if prefix := JWT_PREFIX if complaints.wants_jwt(said) else complaints.wanted_prefix(said):
        secrets = list(filter(is_secret_name, env))
        meant = [name for name in secrets if name in said] or secrets[-1:]
        reshaped = {name: case.made_up(name, prefix=prefix) for name in meant}
        yield replace(case.additions, env={**env, **reshaped})
    for name, value in env.items():
        if domain := complaints.wanted_domain(said, name):
            yield _setting(case, name, under(domain, value))
        if value.text == MADE_UP_HOST and complaints.wants_scheme(said):
            yield _setting(case, name, case.made_up(name, "https://"))
    yield from _retyped(case)


def _retyped(case: Case) -> Iterator[Additions]:
    """A plain sample where a URL, a number or one of a few words was wanted."""
    said, env = case.failure.said, case.additions.env
    samples = [name for name, value in env.items() if is_shapeless(value)]
    meant = [name for name in samples if name.lower() in said.lower()]
    # It may be speaking of another variable, and a tool of its own arguments.
    is_unsure = case.failure.moment == "tool" or complaints.missing_variables(said)
    for name in meant if meant or is_unsure else reversed(samples):
        about = said[max(said.lower().find(name.lower()), 0) :]
        if complaints.wants_scheme(about):
            yield _setting(case, name, case.made_up(name, "https://"))
        elif complaints.wants_boolean(about):
            yield _setting(case, name, most_active(name, ""))
        elif text := NUMBER if complaints.wants_number(about) else complaints.wanted_choice(about):
            yield _setting(case, name, Value(text, text))


def documented_variables(case: Case) -> Iterator[Additions]:
    """For an error that names none: the likeliest of those that the package mentions."""
    failure, additions = case.failure, case.additions
    is_tool = failure.moment == "tool"
    if is_tool and additions.guesses:  # A client's own file starts it, but its user's logs it in.
        files = case.documented.variables.values()
        yield _with(case, [one for one in files if is_credentials_file(one.name)])
        yield _with(case, [one for one in files if _belongs_with(one, additions.env)])
        marked = [one for one in files if one.is_marked and not one.has_default]
        yield _with(case, [it for it in marked if not (is_address(it.name) or _is_secret(it))])
        return
    if additions.guesses >= MAX_GUESSES:
        return
    if additions.env and failure.said.strip() and not _SETTINGS.search(failure.said):
        return  # It is past its settings.
    said = set(name_words(" ".join(failure.said.split()[-25:]))) | set(failure.said.lower().split())
    unset = [one for one in case.documented.variables.values() if _may_set(case, one)]
    described = [Variable(name) for name in complaints.described_secrets(failure.said)]

    def likelihood(one: Variable) -> tuple[int, ...]:
        shared = len(said.intersection(name_words(one.name)))
        mentions = one.is_described + one.is_read
        logs_in = bool(_LOGS_IN.search(one.name))
        return one.is_required, mentions, logs_in, one.is_marked, shared, bool(one.example)

    def likeliest(variables: list[Variable]) -> list[Variable]:
        best = max(map(likelihood, variables), default=None)
        return [one for one in variables if likelihood(one) == best]

    secrets = likeliest([one for one in unset if _is_secret(one)])
    others = [one for one in unset if not _is_secret(one) and not one.has_default]
    addresses = likeliest([one for one in others if is_address(one.name)])
    identities = [one for one in others if _is_companion(one)]
    marked = [one for one in others if one.is_marked]
    choices = [[one for one in unset if one.is_required], secrets, described]
    choices.append([one for one in unset if is_credentials_file(one.name)])
    if complaints.lacks_settings_file(failure.said):
        choices.insert(1, likeliest([one for one in unset if is_file(one.name)]))
    if complaints.lacks_path(failure.said):
        choices.insert(0, [one for one in others if is_folder(one.name) or is_file(one.name)])
    if not is_tool:
        choices.insert(3 if _secrets_come_first(case, said) else 1, addresses)
        choices += [marked, likeliest(identities)]
    if failure.is_mute:
        choices.append(likeliest([one for one in others if one.is_read]))
    for choice in filter(None, choices):
        if (more := _with(case, choice)) != additions:
            yield replace(more, guesses=additions.guesses + 1)


def _secrets_come_first(case: Case, last_words: set[str]) -> bool:
    """Before addresses, each of which may hide the host that users would contact."""
    names_address = not last_words.isdisjoint(("url", "uri", "host", "domain", "endpoint"))
    if complaints.lacks_credential(case.failure.said):
        return not (names_address and any(map(is_secret_name, case.additions.env)))
    return not (names_address or case.additions.guesses)


def _with(case: Case, variables: Iterable[Variable]) -> Additions:
    names = list(dict.fromkeys(one.name for one in variables if _may_set(case, one)))
    added = {name: case.made_up(name) for name in names[:MAX_AT_ONCE]}
    return replace(case.additions, env={**case.additions.env, **added})


def _setting(case: Case, name: str, value: Value) -> Additions:
    return replace(case.additions, env={**case.additions.env, name: value})


def _may_set(case: Case, variable: Variable) -> bool:
    """An address with a default stays unset, or the host that users would contact stays unseen."""
    name = variable.name
    hides_a_host = variable.has_default and (is_address(name) or "://" in variable.example)
    return not (_is_set(case, variable) or hides_a_host or _is_switch(variable))


def _is_set(case: Case, variable: Variable) -> bool:
    name = variable.name
    return name in case.variables or name in case.additions.env or is_reserved(name)


def _is_switch(variable: Variable) -> bool:
    example = "" if variable.kind == "number" else variable.example
    return variable.kind == "boolean" or is_switch(variable.name, example)


def _is_companion(variable: Variable) -> bool:
    """Whether it says whose the secret is."""
    return any(word in _COMPANIONS for word in name_words(variable.name)[-1:])


def _belongs_with(variable: Variable, made_up: Iterable[str]) -> bool:
    """Whether it says whose, or for which site, a secret of the same service is."""
    words = name_words(variable.name)
    services = {name_words(name)[0] for name in made_up if is_secret_name(name)}
    is_part = _is_companion(variable) or not _SITES.isdisjoint(words[1:])
    return is_part and not variable.has_default and words[0] in services


def _is_secret(variable: Variable) -> bool:
    return variable.is_secret or is_secret_name(variable.name)
