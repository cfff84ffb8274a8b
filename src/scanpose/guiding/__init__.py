"""A site in service: answering photos, finding the way, and suggesting what to see."""
