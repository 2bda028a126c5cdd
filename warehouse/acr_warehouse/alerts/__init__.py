"""What an agent is told about its own calls: watches, patterns and news."""
