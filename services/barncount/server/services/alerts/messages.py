"""An alert, as the API and the webhooks give it."""

from barncount.client.wire import timestamp
from barncount.common.fields import last_part
from barncount.domain.headlines import headline
from barncount.domain.names import child_name, kind_of, pen_name
from barncount.server.store.alerts import AlertRow
from barncount.v1.alerts_pb2 import Alert, AlertPicture


def alert_message(row: AlertRow) -> Alert:
    subject = last_part(row.subject)
    pens = [subject] if kind_of(row.subject) == "pen" else row.pens or []
    return Alert(
        name=child_name(row.farm, "alert", row.id),
        kind=Alert.Kind.Value(f"KIND_{row.kind.upper()}"),
        subject=row.subject,
        pens=[pen_name(row.farm, pen) for pen in pens],
        title=headline(row.kind, subject, pens),
        message=row.message,
        open_time=timestamp(row.opened_at),
        acknowledge_time=timestamp(row.acknowledged_at),
        resolve_time=timestamp(row.resolved_at),
        pictures=[
            AlertPicture(
                caption=caption,
                camera=camera,
                capture_time=timestamp(captured_at),
                overlay=drawn is not None,
                second_opinion=drawn == "second opinion",
            )
            for caption, camera, captured_at, drawn in row.pictures or ()
        ],
    )
