"""Where each operator is defined, implemented and called."""
