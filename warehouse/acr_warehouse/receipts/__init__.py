"""From landed copies to one classified row for each call."""
