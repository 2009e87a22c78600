"""Python files as syntax trees: their top-level symbols, and the files that their imports lead to."""
