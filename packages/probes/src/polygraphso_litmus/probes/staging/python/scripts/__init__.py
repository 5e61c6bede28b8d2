"""Programs that run beside a stage, on its interpreter. Standard library only."""
