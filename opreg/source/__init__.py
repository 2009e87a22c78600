"""The files: the one store that opens them, their text, and positions in it."""
