"""The two papers' methods, and reruns of their experiments. The default method never imports this."""
