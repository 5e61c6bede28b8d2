"""EAS attestation encoding and reads."""
