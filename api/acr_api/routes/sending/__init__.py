"""How an agent joins, and sends what it recorded."""
