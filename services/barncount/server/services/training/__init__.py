"""The training service: datasets, runs, and the versions that they publish."""
