"""Where a target's code runs: two sandboxes that share one sink, and the host."""
