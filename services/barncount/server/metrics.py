"""Prometheus metrics. No label holds a tenant's text, so their number is bounded."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)

# Of this process:
STAGE_SECONDS = Histogram(
    "barncount_stage_seconds", "Time in each stage of a frame's way.", ["stage"], buckets=_SECONDS
)
FRAMES = Counter("barncount_frames", "Live results written.", ["species", "status"])
FRAMES_LOST = Counter("barncount_frames_lost", "Pulled frames that could not be stored.")
CALLS = Counter("barncount_calls", "gRPC calls that have ended.", ["method", "code"])
WAITING = Gauge("barncount_waiting_loops", "Background loops that an outage holds up.")

# Of the whole installation, as each aggregation replica reads them from the database:
BACKLOG = Gauge("barncount_backlog_frames", "Frames without a result.", ["species", "lane"])
BACKLOG_AGE = Gauge(
    "barncount_backlog_age_seconds", "How long the oldest has waited.", ["species", "lane"]
)
CAMERAS = Gauge("barncount_cameras", "Cameras in each state.", ["state"])
DEFAULT_MODEL = Gauge("barncount_default_model", "The default's version.", ["species", "name"])
MODEL_VERSIONS = Gauge("barncount_model_versions", "Stored versions.", ["species", "use"])
TASKS = Gauge("barncount_tasks", "Training runs and recounts in each state.", ["kind", "state"])
