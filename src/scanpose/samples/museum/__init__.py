"""The sample museum. `building.py` puts it together."""
