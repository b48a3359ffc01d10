"""Labelled pictures, as read from users' files."""
