"""What the editor does with a site, apart from HTTP and pages."""
