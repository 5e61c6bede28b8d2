"""The rules for a set-up: entries as written, clients' settings, and servers used together."""
