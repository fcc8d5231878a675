"""Reading rows as texts: which columns, how they are cleaned, and their embeddings."""
