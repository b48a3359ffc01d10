"""Models, and how a picture becomes a count."""
