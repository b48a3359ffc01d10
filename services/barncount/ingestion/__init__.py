"""The ingestion service: farms and keys, pushed and pulled frames, and the pictures' expiry."""
