"""Dispatch keys and key sets. Which keys exist is data that belongs to a PyTorch version."""

from opreg.keys.keyset import KeySet
from opreg.keys.model import KeyData, KeyModel, UnknownKeyError

__all__ = ["KeyData", "KeyModel", "KeySet", "UnknownKeyError"]
