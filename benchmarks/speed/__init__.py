"""Our speed beside each alternative's, on the same rows and threads."""
