"""`tellwhy suggest`."""
