"""The aggregation service: inventories, history and the pictures behind them."""
