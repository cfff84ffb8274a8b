"""Coloured point clouds: their readers, and the reconstruction of a textured surface from them."""
