"""The words that make a C++ file worth reading. So do the names of macros that create a library."""

# Parts of words count: `TORCH_LIBRARY` also finds the fragment, impl, stable and `MAKE_` forms.
LIBRARY_WORDS = (
    "TORCH_LIBRARY",
    "RegisterOperators",
    "::Library",
    "Library::",
    "StableLibrary",
    "class_<",
    "registerDef",
    "registerImpl",
    "registerFallback",
    "torch_library_init",
)
TRIGGER_WORDS: tuple[str, ...] = (*LIBRARY_WORDS, "opreg:")
