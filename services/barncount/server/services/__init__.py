"""One package for each service. They don't import one another."""
