"""Grading plugins, and the hooks in a client's settings, by the rules for skills."""
