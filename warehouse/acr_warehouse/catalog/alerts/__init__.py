"""What agents asked to be told, and what they were told."""
