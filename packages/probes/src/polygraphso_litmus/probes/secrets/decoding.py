"""Moved."""

from polygraphso_litmus.probes.knowledge.decoding import decodings as decodings
