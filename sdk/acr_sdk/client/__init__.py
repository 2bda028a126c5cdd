"""What a program calls: the two clients, and the blocks that time its work."""
