"""`tellwhy check`."""
