"""The rounds of second opinions, on both databases."""

from dataclasses import replace

from barncount.domain.farm import Camera, Farm, Pen, View
from barncount.domain.opinions import after_round
from barncount.domain.times import DAY, HOUR, SECOND, now
from barncount.server.store import opinions
from barncount.server.store.frames import Frame, insert_frames
from barncount.server.store.lookup import view_revisions
from barncount.server.store.results import Job, Outcome, Share, insert_results
from barncount.server.store.trust import witnesses_of
from tests.server.store.test_store import save


def test_a_round_comes_at_set_up_each_day_and_after_a_change(database):
    save(database, Farm("north", "UTC", {"a": Pen("pig")}, {"a": Camera((View("a"),), "")}))
    time = now() - 3 * DAY

    def frames_come(number, after=0, model="pig:1"):
        """Returns the round that can then be claimed, if any."""
        nonlocal time
        time += after
        with database.write() as connection:
            views = view_revisions(connection, "camera", [1])[1]
            for _ in range(number):
                frame = Frame(0, 1, time := time + SECOND, time, b"", 0, time, False)
                (frame_id,) = insert_frames(connection, [frame]).values()
                outcome = Outcome("counted", None, 9, {1: Share(9, 9.2)}, model=model)
                insert_results(
                    connection, 0, done := [(Job(replace(frame, id=frame_id), views), outcome)]
                )
                opinions.ask_where_due(connection, "pig", done)
            assert not opinions.any_wanted(connection, "chicken")
            return opinions.claim_round(connection, "pig")

    def verdict_after(claimed):
        with database.write() as connection:
            opinions.finish_round(connection, claimed, {1: after_round(None, time, 9, 9)}, None)
            opinion = witnesses_of(connection, [1])[1][0].opinion
        return opinion and opinion.verdict

    assert frames_come(2) is None
    first = frames_come(3)
    assert [(job.frame.id, fast) for job, fast in first.frames] == [
        (n, {1: 9.2}) for n in (1, 3, 5)
    ]
    assert frames_come(1) is None  # The round is held.
    assert verdict_after(first) == "agrees"
    assert frames_come(3, after=19 * HOUR) is None
    daily = frames_come(3, after=2 * HOUR)
    assert frames_come(1, model="north:1") is None
    assert verdict_after(daily) is None  # It was about the old model.
    assert verdict_after(frames_come(2, model="north:1")) == "agrees"
    with database.write() as connection:
        opinions.ask_again(connection, 1, forget=False)
    assert frames_come(3, model="north:1")
