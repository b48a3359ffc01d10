"""The ingestion service: pushed and pulled frames, and the pictures' expiry."""
