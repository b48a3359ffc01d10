"""One attempt at a run of the training service, which it reaches over gRPC alone."""
