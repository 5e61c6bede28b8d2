"""The release, and the versions of everything it writes."""

VERSION = "0.1.0"

METHODOLOGY_VERSION = "litmus-py-v2"
FIRST_METHODOLOGY_VERSION = "litmus-py-v1"  # Of the runs that transcript format 1 holds.
SKILL_METHODOLOGY_VERSION = "litmus-skill-py-v2"

BUNDLE_SCHEMA_VERSION = "1.12.0"
SKILL_BUNDLE_SCHEMA_VERSION = "0.3.0"
TRANSCRIPT_FORMAT_VERSION = 2
