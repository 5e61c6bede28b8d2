"""Where a server finds itself in either sandbox. Transcripts name files by these paths."""

HOME = "/home/user"
PROJECT = "project"  # The working directory, relative to HOME.
WORKDIR = f"{HOME}/{PROJECT}"

COMPANY = "larkspur-works.test"  # The made-up user's.
MADE_UP_HOST = "service.larkspur-cloud.test"  # In the settings that litmus makes up.
