"""Going on after files or the catalog were lost, and getting back what can be got back."""
