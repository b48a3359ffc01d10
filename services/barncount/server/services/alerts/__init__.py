"""The alerts service: the herd book, the watch over pens and cameras, and webhooks."""
