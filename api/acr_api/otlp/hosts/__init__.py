"""What agent hosts export of their own work. Each module reads one host's events, and maybe its spans."""
