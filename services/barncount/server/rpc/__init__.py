"""The gRPC server: keys, status codes and paging."""
