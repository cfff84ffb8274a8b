"""Stored visits, and what they say about a site."""
