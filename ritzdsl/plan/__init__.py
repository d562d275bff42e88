"""Forms and the stated method -> every choice, with its reason."""
