"""Which operators have which kernels: for one backend, or as a matrix."""
