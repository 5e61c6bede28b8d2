"""Approving servers and skills, and putting the guard between clients and their servers."""
