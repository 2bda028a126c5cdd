"""From this machine to a server: the home, the identity, the connection and the queue."""
