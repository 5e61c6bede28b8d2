"""Where a server finds itself in either sandbox. Transcripts name files by these paths."""

HOME = "/home/user"
PROJECT = "project"  # The working directory, relative to HOME.
WORKDIR = f"{HOME}/{PROJECT}"
