"""`opreg server`: the Language Server Protocol over `opreg.editor`. Only that command imports pygls."""
