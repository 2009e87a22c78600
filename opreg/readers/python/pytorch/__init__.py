"""What the functions and objects of `torch.library` do: values in, declarations out."""
