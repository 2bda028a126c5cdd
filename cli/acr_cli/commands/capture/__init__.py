"""Getting calls recorded."""
