"""The formats of `lint`: each module has `write(analysis, report)`."""
