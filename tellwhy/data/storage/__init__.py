"""Where files live: a disk, S3-style storage or the Hugging Face Hub."""
