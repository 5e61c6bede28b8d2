"""The command-line programs, discovery and reports."""
