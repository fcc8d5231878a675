"""`tellwhy review`: a page on which a person labels rows, edits the task and retrains."""
