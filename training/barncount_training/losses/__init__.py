"""Targets and losses, each over a batch of maps at stride 8 and the scenes behind them."""
