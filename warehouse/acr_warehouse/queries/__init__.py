"""What analysts ask beyond the lenses."""
