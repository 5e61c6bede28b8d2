"""Many targets at once: discovery, the CI gate and its waivers, batches and reports."""
