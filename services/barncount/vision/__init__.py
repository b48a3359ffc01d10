"""Decoding, boxes, density and zones. Nothing here knows of models."""
