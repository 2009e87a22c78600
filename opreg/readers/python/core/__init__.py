"""The state of a reading, and the values that it works on. Nothing here walks statements."""
