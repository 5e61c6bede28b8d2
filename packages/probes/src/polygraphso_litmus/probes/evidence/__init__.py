"""Making, checking and comparing evidence bundles."""
