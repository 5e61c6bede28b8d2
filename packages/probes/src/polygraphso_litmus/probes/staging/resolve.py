"""What a target, as it was typed, stands for once the files that came with it have been read."""

import os
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.core.fixtures import Fixtures
from polygraphso_litmus.core.options import OnProgress, Progress, RunOptions
from polygraphso_litmus.core.presets import Preset
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import LOCAL, is_remote, kind_of
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.staging.kinds import server_json
from polygraphso_litmus.probes.staging.sources import require_trusted
from polygraphso_litmus.probes.wire.credentials import public_url


def resolve(
    target: str, options: RunOptions, settings: Settings, progress: OnProgress
) -> tuple[str, RunOptions]:
    """Applies the litmus.toml beside it, and follows a server.json. Raises UsageError."""
    if kind_of(target) is LOCAL and os.path.exists(target):
        if options.fixtures is None:
            options = _with_config_beside(Path(target), options, progress)
        if server_json.recognises(Path(target), options):
            named, preset = server_json.stands_for(target)
            require_trusted(named, target, settings)
            shown = named
            if is_remote(named):
                shown = f"{public_url(named)}, as it has no package that can be graded"
            progress(Progress("notice", visible(f"{target} stands for {shown}.", 500)))
            # The file chose the address, so it gets none of the caller's credentials.
            target, options = named, replace(with_preset(options, preset), headers={}, oauth=False)
    if is_remote(target) and options.fixtures:  # It is not launched, and its network is real.
        options = replace(options, fixtures=Fixtures(calls=options.fixtures.calls))
    return target, options


def with_preset(options: RunOptions, preset: Preset) -> RunOptions:
    """Add a server.json's launch settings. Those of a litmus.toml win."""
    fixtures = options.fixtures or Fixtures()
    return replace(options, fixtures=replace(fixtures, preset=preset.under(fixtures.preset)))


def _with_config_beside(path: Path, options: RunOptions, progress: OnProgress) -> RunOptions:
    from polygraphso_litmus.probes.staging.config_file import config_beside, with_config

    if (config := config_beside(path)) is None:
        return options
    progress(Progress("notice", visible(f"Using the author's fixtures in {config}.", 500)))
    configured = with_config(options, config)
    # A file that is named is what starts, whatever the folder's default is.
    return configured if path.is_dir() else replace(configured, entry=options.entry)
