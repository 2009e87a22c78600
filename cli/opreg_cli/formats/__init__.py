"""The formats of `lint`: each module has `write(project, report)`."""
