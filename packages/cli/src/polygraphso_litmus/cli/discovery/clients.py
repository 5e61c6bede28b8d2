from polygraphso_litmus.probes.knowledge.clients import CLIENTS as CLIENTS
from polygraphso_litmus.probes.knowledge.clients import Client as Client
from polygraphso_litmus.probes.knowledge.clients import home_folder as home_folder
from polygraphso_litmus.probes.knowledge.clients import user_folders as user_folders
