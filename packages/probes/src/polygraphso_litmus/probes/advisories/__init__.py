"""The two advisory lanes, OSV and the judge. Nothing here can move a grade."""
