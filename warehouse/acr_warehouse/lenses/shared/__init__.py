"""What several lenses use. A SQL file here can also be read as a view, by its name."""
