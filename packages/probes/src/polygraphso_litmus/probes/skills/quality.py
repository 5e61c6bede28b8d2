"""Moved to `advisories.skill_quality`."""

from polygraphso_litmus.probes.advisories.skill_quality import QualityCheck, SkillQuality

__all__ = ["QualityCheck", "SkillQuality"]
