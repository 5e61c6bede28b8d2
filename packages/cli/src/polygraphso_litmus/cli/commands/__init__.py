"""One module for each command, with a function named `command`. Each imports its work late."""
