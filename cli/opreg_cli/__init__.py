"""The `opreg` command. Private: scripts use the commands and their JSON."""
