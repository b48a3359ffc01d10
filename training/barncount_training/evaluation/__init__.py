"""Measure models against labelled pictures. None of it needs torch."""
