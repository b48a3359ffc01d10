"""The pig service and the chicken service, which differ only in their model."""
