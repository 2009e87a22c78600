"""A project that exists only in memory, for the tests of the source readers."""

from opreg.source.text import UnreadableFileError

PYTHON_SUFFIXES = (".py", ".pyi")


class MemoryProvider:
    def __init__(self, files: dict[str, str]):
        self.files = files
        self._shared = {}

    def text(self, path):
        if path not in self.files:
            raise UnreadableFileError(f"{path} does not exist")
        return self.files[path]

    def ending_in(self, suffix):
        return sorted(path for path in self.files if f"/{path}".endswith(f"/{suffix}"))

    def containing(self, word, language):
        return sorted(
            path
            for path, text in self.files.items()
            if path.endswith(PYTHON_SUFFIXES) == (language == "python") and word in text
        )

    def shared(self, key, compute):
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]
