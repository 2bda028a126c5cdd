"""Running the server and its pipeline."""
