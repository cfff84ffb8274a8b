"""Laying scans over each other, and making one mesh of them."""
