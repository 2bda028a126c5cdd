"""What an agent reads and sets of its own."""
