"""PyTorch's dispatcher: libraries, kernels, tables, thread state and key selection. No I/O."""
