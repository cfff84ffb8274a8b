"""The two papers' methods. They answer every photo, and verify nothing."""
