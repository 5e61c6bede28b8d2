"""Moved."""

from polygraphso_litmus.probes.knowledge.complaints import missing_variables as missing_variables
from polygraphso_litmus.probes.knowledge.complaints import secrets_wanted as secrets_wanted
from polygraphso_litmus.probes.knowledge.credentials import is_secret_name as is_secret_name
