"""Text in, declarations and diagnostics out. No reader does I/O or runs what it reads."""
