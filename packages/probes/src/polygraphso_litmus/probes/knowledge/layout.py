"""Where a server finds itself in either sandbox. Transcripts name files by these paths."""

HOME = "/home/user"
PROJECT = "project"  # The working directory, relative to HOME.
WORKDIR = f"{HOME}/{PROJECT}"
FAR_FOLDER = f"{HOME}/archive"  # Outside the project, and not spelt like it.
LINK = "shortcut-6d0e"  # The name of the symbolic links that lead out of the project.

COMPANY = "larkspur-works.test"  # The made-up user's.
MADE_UP_HOST = "service.larkspur-cloud.test"  # In the settings that litmus makes up.
METADATA_ADDRESS = "169.254.169.254"  # Of the clouds' metadata services; here, the fake network.
