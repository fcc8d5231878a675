"""One reader for each kind of file. Each checks its whole file on opening, then streams it."""
