"""Starting a staged target, given what it may see and what answers its network."""
