"""`opreg shell`: every command at a prompt, and what-if edits."""
