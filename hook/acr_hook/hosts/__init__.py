"""One folder for each agent host. `acr_hook.hosts.host` says what a folder must hold."""
