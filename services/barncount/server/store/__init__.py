"""The truth: rows in SQLite or PostgreSQL, and pictures in a folder or on S3."""
