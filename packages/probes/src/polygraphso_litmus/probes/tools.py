"""Moved."""

from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.tools import claims_read_only as claims_read_only
from polygraphso_litmus.probes.knowledge.tools import description_of as description_of
from polygraphso_litmus.probes.knowledge.tools import ends_processes as ends_processes
from polygraphso_litmus.probes.knowledge.tools import is_destructive as is_destructive
from polygraphso_litmus.probes.knowledge.tools import is_state_changing as is_state_changing
from polygraphso_litmus.probes.knowledge.tools import parameters_of as parameters_of
from polygraphso_litmus.probes.knowledge.tools import runs_commands as runs_commands
from polygraphso_litmus.probes.knowledge.tools import talks_of_files as talks_of_files

CREATING_WORDS, READING_WORDS, REMOVING_WORDS = verbs.CREATING, verbs.READING, verbs.REMOVING
