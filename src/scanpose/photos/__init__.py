"""From files and live cameras to what a method takes: upright pixels with their camera."""
