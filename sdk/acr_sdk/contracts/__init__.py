"""What clients and the server agree on: words, ids, targets, the split of time, and how figures read."""
