"""Training and evaluation. Evaluation, with the datasets and metrics, needs no torch."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
