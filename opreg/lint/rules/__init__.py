"""One rule per file, named for the fault. `opreg.lint.catalog` says what a file must hold."""
