"""What is asked and what is stored."""
