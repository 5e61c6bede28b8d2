"""The build gate's own outputs: its JSON rows, its summary and what GitHub is told."""
