"""Using a server as an agent would and recording what happens. No rule lives here."""
