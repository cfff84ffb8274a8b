"""Learning a site's map from renders of its scan, and from posed photos."""
