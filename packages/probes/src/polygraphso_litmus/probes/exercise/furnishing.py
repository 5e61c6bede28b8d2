"""Moved."""

from polygraphso_litmus.probes.exercise.fixtures import DATABASE as DATABASE
from polygraphso_litmus.probes.exercise.fixtures import fixture_files

furniture = fixture_files
