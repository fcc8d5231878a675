"""A module for each kind of file. Each checks a file once, and gives blocks that read its rows."""
