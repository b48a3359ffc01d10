"""Farms and keys. These calls are served by the ingestion service's process."""
