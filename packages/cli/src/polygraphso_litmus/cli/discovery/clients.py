"""Moved to `probes.knowledge.clients`."""

from polygraphso_litmus.probes.knowledge.clients import CLIENTS, Client, home_folder, user_folders

__all__ = ["CLIENTS", "Client", "home_folder", "user_folders"]
