"""Farms, pens, views and the inventory: the rules, free of transport and storage."""
