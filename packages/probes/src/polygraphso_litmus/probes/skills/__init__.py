"""Grading Agent Skills by reading them. Nothing in a skill is ever run."""
