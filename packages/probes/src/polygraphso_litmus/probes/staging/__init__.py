"""Getting a target ready to launch, without running its code where there is network."""
