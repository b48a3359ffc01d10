"""The YOLO family, written from the papers' descriptions."""
