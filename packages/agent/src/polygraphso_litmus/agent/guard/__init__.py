"""Running a server for a real client, confined to what its grade saw it need."""
