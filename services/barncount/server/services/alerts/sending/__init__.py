"""How alerts and summaries reach webhooks, people and brokers."""
