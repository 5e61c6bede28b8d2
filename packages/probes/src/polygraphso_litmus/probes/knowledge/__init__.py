"""What is known about hosts, credentials, paths, clients, verbs and encodings. Pure tables."""
