"""What a request passes before its route: the gate, and who is asking."""
