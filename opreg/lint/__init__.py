"""The linter: one rule per file, and what decides which findings a user sees."""
