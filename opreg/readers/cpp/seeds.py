"""The words that make a C++ file worth reading."""

# Parts of words count: `TORCH_LIBRARY` also finds the fragment, impl, stable and `MAKE_` forms.
LIBRARY_SEEDS = ("TORCH_LIBRARY", "RegisterOperators", "::Library", "Library::", "StableLibrary", "class_<")
SEEDS: tuple[str, ...] = (*LIBRARY_SEEDS, "opreg:")
