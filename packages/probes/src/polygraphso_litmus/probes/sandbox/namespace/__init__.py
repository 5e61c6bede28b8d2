"""The rootless Linux sandbox: bubblewrap inside a sealed network namespace."""
