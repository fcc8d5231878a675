"""What earlier releases stored, brought to today's form as it is opened.

Only the loader imports this package. The stored files are never changed.
"""
