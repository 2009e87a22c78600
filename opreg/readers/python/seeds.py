"""The text that makes a Python file worth reading. Seeds and leads are substrings, not whole words."""

# The last two also find calls to wrappers from other packages, so that those are reported as not read.
REGISTRATION_SEEDS = ("library", "mutates_args", "register_fake")
SEEDS: tuple[str, ...] = (*REGISTRATION_SEEDS, "opreg:")


def module_name(path: str) -> str:
    """The last part of the name under which a file is imported."""
    return path.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
