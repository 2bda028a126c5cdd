"""What an agent is told, and what the network sees."""
