from barncount.server.services.ingestion.arrivals import Arrivals


def test_late_frames_yield_to_live_ones_and_all_are_taken_in_order():
    arrivals = Arrivals()
    for number in range(200):
        arrivals.put(number, late=True)
    assert arrivals.next_group() == list(range(128))
    taken = []
    for name in "abc":
        arrivals.put(name, late=False)
        first, *late = arrivals.next_group()
        assert first == name
        assert 1 <= len(late) < 10
        taken += late
    while group := arrivals.next_group():
        taken += group
    assert taken == list(range(128, 200))
