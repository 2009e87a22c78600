"""Registry files, version 1, of which snapshots are one kind."""

from opreg.readers.registry.document import RegistryFile, Setting, read

__all__ = ["RegistryFile", "Setting", "read"]
