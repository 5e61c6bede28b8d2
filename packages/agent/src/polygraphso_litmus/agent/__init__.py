"""Published grades, the gate decision and the live fingerprint."""
