"""A base and the inputs on top of it: the object that the CLI, the shell and the API ask."""
