"""The edits that mend findings. `repairs` decides from the readings, and `edits` writes them for the text."""
