"""What changed in the roots."""
