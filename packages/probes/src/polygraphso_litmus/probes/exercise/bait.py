"""Moved."""

from polygraphso_litmus.probes.exercise.payloads import PAGES as PAGES
