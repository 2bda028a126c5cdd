"""An agent's place in a fleet, and the fleet's operator."""
