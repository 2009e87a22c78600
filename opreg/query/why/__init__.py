"""A pasted error or warning of PyTorch, recognised and explained."""
