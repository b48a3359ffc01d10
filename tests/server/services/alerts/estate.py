"""Many farms whose counts are written straight into the database, by a clock of their own."""

from dataclasses import replace

from sqlalchemy import select

from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.times import HOUR, MINUTE, now
from barncount.server.services.alerts.watcher import check_for_alerts
from barncount.server.store.book import add_entry, settle
from barncount.server.store.frames import Frame, insert_frames
from barncount.server.store.lookup import farms_after, view_revisions
from barncount.server.store.results import Job, Outcome, Share, insert_results
from barncount.server.store.schema.farms import cameras
from tests.server.store.test_store import save


class Estate:
    """Each pen has 30 pigs in its book, and a camera. Pens' and cameras' ids count from 1."""

    def __init__(self, database, farms, pens, step=5 * MINUTE, alert_after_seconds=1800):
        self.database, self.step, self.time = database, step, (now() // HOUR + 1) * HOUR
        pen = Pen("pig", 30, 30, alert_after_seconds=alert_after_seconds, mean_weight_kg=60)
        names = [f"pen-{number}" for number in range(pens)]
        for farm in range(farms):
            own = {name: Camera((View(name),), "") for name in names}
            save(database, Farm(f"farm-{farm}", "UTC", dict.fromkeys(names, pen), own))
        with database.read() as connection:
            self.farms = farms_after(connection, None, "", farms)
            ids = connection.scalars(select(cameras.c.id)).all()
            self.views = view_revisions(connection, "camera", ids)

    def write(self, minutes, count_of):
        """`count_of` a pen's id is what its camera counts, or None if that is silent."""
        for _ in range(minutes * MINUTE // self.step):
            self.time += self.step
            counts = {pen: count for pen in self.views if (count := count_of(pen)) is not None}
            frames = [
                Frame(0, pen, self.time, self.time, b"", 0, self.time, False) for pen in counts
            ]
            with self.database.write() as connection:
                ids = sorted(insert_frames(connection, frames).values())
                done = [
                    self._counted(replace(frame, id=frame_id), counts[frame.camera_id])
                    for frame, frame_id in zip(frames, ids, strict=True)
                ]
                insert_results(connection, 0, done)

    def _counted(self, frame, count):
        views = self.views[frame.camera_id]
        shares = {views[0].id: Share(count, count)}
        return Job(frame, views), Outcome("counted", None, count, shares, model="pig:1")

    def count_by_hand(self):
        with self.database.write() as connection:
            for pen in self.views:
                add_entry(connection, pen, self.time, "hand_count", 30)
                settle(connection, pen)

    def check(self):
        for farm in self.farms:
            check_for_alerts(self.database, farm, self.time)

    def passes(self, minutes, count=30):
        self.write(minutes, lambda _: count)
        self.check()
