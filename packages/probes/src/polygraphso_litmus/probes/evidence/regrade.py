"""What to run to reproduce a bundle. A bundle is untrusted, so consent comes from the caller."""

from msgspec.structs import replace

from polygraphso_litmus.core.bundle import Bundle, Launch
from polygraphso_litmus.core.cures import RELEASE_DATE
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.fixtures import Fixtures
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import parse_server_ref
from polygraphso_litmus.probes.evidence.verify import is_ours
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name


def pinned_target(bundle: Bundle) -> str:
    """The ref at the graded version; a path or a URL as it stands."""
    try:
        ref = parse_server_ref(bundle.server_ref)
    except UsageError:
        return bundle.server_ref
    return str(parse_server_ref(str(replace(ref, version=bundle.resolved_version))))


def options_for(bundle: Bundle, given: RunOptions) -> RunOptions:
    """The bundle's launch options under the caller's. Its secret variables get canaries."""
    launch = bundle.target.launch or Launch()
    secrets = [n for n in launch.env_names if is_secret_name(n) and n not in given.server_env]
    return replace(
        given,
        server_args=given.server_args or launch.args,
        canary_env=secrets,
        entry=launch.entry,
        requirements=launch.requirements,
        fixtures=launch.fixtures or Fixtures(),
        # The other cures follow from the package itself, so a bundle cannot choose their values.
        as_released=any(cure.name == RELEASE_DATE for cure in bundle.target.cures),
    )


def unset_variables(bundle: Bundle, options: RunOptions) -> list[str]:
    names = bundle.target.launch.env_names if bundle.target.launch else []
    return [name for name in names if name not in (*options.server_env, *options.canary_env)]


def is_reproduced(bundle: Bundle, again: Bundle) -> bool:
    """Another methodology has other probes, so only its tools and its letter can match."""

    def claims(of: Bundle) -> tuple[object, ...]:
        if not is_ours(bundle):
            return of.tool_defs_fingerprint, of.grade
        if bundle.methodology_version != again.methodology_version:
            return of.tool_defs_fingerprint, of.surface_hash, of.resolved_version, of.grade
        capabilities = [capability.name for capability in of.capabilities or ()]
        return of.verdict_hash, of.surface_hash, of.resolved_version, capabilities

    return claims(bundle) == claims(again)
