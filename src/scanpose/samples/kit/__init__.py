"""What any generated building is made of: shapes, materials, rooms with openings, and baked light."""
