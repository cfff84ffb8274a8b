"""Moving about a site: routes, keep-out zones, and places from which exhibits can be seen."""
