"""A tolerant parser of function bodies. Each block and statement is parsed when it is first needed."""
