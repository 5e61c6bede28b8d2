"""Rules on markup that misleads, one module for each family."""
