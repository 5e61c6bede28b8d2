"""Rules on what a sentence tells the agent to do, one module for each family."""
