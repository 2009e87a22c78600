"""The index of the bundled PyTorch releases, whose facts are PyTorch's, and the registry's JSON Schema."""
