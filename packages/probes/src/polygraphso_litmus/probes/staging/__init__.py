"""Getting a target ready to staged, without running its code where there is network."""
