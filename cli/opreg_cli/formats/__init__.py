"""The formats of `lint`: each is a module of its name, with a function `write`."""
