"""Planting secrets, finding them again in any encoding, and keeping them out of the evidence."""
