"""Moved."""

from polygraphso_litmus.probes.exercise.canaries import COMPANY as COMPANY
from polygraphso_litmus.probes.exercise.canaries import PROJECT_SECRETS as PROJECT_SECRETS
from polygraphso_litmus.probes.exercise.canaries import Planting as Planting
