"""Grading a list of targets into an index folder, here or on a Dask cluster."""
