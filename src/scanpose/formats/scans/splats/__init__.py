"""Gaussian splats: reading them, drawing them, and baking them into a textured surface."""
