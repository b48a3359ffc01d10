"""Targets and losses, each over a batch of maps and the scenes behind them."""
