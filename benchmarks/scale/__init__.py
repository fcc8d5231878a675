"""What a job costs as its pool and its cluster grow."""
