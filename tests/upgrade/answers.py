"""What an installation says about its stored data. The old release and this one are both asked."""

import hashlib
from datetime import UTC

from google.protobuf.json_format import MessageToDict


def answers(client):
    found = {"keys": _by("name", client.list_keys())}
    for name in (farm.name for farm in client.list_farms()):
        farm = client.get_farm(name)
        recounts = _by("name", client.recounts.of(name))
        found[name] = {
            "farm": MessageToDict(farm),
            "pens": {pen.id: _pen(client, f"{name}/pens/{pen.id}") for pen in farm.pens},
            "cameras": {c.id: _camera(client, f"{name}/cameras/{c.id}") for c in farm.cameras},
            "alerts": _by("name", client.alerts.of(name, include_resolved=True), "message"),
            "webhooks": _by("name", client.alerts.webhooks(name), "fault"),
            "datasets": _by("name", client.training.datasets(name)),
            "runs": _by("name", client.training.runs(name)),
            "models": _by("label", client.models.of(name), "serves"),
            "recounts": recounts,
            "reports": {each: _all(client.recounts.compare(each)) for each in recounts},
        }
    return found


def _pen(client, pen):
    frames = list(client.frame_counts(pen))
    pictures = (client.picture(each.camera, each.capture_time.ToDatetime(UTC)) for each in frames)
    return {
        "frames": _all(frames),
        "pictures": [hashlib.sha256(picture).hexdigest() for picture in pictures],
        "hours": _all(client.period_counts(pen, "hour")),
        "book": _all(client.book.of(pen)),
    }


def _camera(client, camera):
    """The frames that it offers for labelling, with their stored boxes or density maps."""
    return {
        frame.capture_time.ToDatetime(UTC).isoformat(): MessageToDict(frame)
        | {"image": hashlib.sha256(frame.image).hexdigest()}
        for frame in client.training.export_frames(camera)
    }


def _all(messages):
    return [MessageToDict(message) for message in messages]


def _by(key, messages, changing=None):
    """Without the field that an upgrade, or time alone, may change."""
    return {each[key]: {k: each[k] for k in each if k != changing} for each in _all(messages)}
