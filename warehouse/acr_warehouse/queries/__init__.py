"""What analysts and operators ask beyond the lenses."""
