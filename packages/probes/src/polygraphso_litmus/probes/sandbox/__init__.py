"""Where a target's code runs: two sandboxes that share one supervisor, and the host."""
