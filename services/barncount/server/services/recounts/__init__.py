"""Counting stored frames again: the service, its dispatcher and the workers' task."""
