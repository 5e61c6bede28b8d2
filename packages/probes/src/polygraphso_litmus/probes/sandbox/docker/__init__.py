"""The Docker sandbox. It talks to the engine only through its API, so the engine may be remote."""
