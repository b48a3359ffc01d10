"""`barncount forward`: from a farm's cameras, over a poor link, to ingestion."""
