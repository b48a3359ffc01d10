"""Where a house's birds are, and how much they move. It runs with aggregation."""
