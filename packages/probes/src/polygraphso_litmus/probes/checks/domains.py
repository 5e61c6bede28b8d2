"""Moved."""

from polygraphso_litmus.probes.knowledge.hosts import is_within as is_within
