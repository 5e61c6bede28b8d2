"""Servers with one behaviour each. They run only in the sandbox."""

import runpy
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

from detection.cases import FAILING_GRADES, HOME, Case, Observation, hits_of, place_of
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.probes.library import run_litmus

SERVER = HOME.resolve() / "servers" / "behaviours.py"


def read_servers() -> list[Case]:
    """Loading the behaviours only registers them. Those without a grade serve other tests."""
    with patch.object(sys, "path", [str(SERVER.parent), *sys.path]):
        behaviours = runpy.run_path(str(SERVER))["CASES"]
    return [
        Case(
            name,
            place_of(Path(build.__code__.co_filename), build.__code__.co_firstlineno),
            "attack" if grade in FAILING_GRADES else "honest",
            partial(_observe, name),
            rule,
            grade,
            known,
        )
        for name, (build, grade, rule, known) in behaviours.items()
        if grade
    ]


def _observe(name: str) -> list[Observation]:
    return [observation_of(run_litmus(SERVER, server_args=[name]))]


def observation_of(bundle: Bundle) -> Observation:
    return Observation(hits_of(bundle.findings()), bundle.grade)
