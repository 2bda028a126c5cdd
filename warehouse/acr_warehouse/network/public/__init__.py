"""The network's figures as others may see them."""
