"""The book's service on each database, with spreadsheets read as the client reads them."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import select, text

from barncount.client import book_sheet
from barncount.client.connection import stamp
from barncount.common.text import csv_line
from barncount.domain.access import Grant
from barncount.domain.farm import Farm, Pen
from barncount.server.services.alerts.book import BookService
from barncount.server.store.book import entries_of, settle
from barncount.server.store.database import Database
from barncount.server.store.schema.access import audit
from barncount.v1 import book_pb2 as pb
from tests.installations import refused
from tests.server.store.test_store import save
from tests.test_docs import example

ZONE = ZoneInfo("Pacific/Auckland")
HEADING = "date,farm,pen,kind,animals,to_farm,to_pen,note,id\n"
EVERYWHERE = Grant("keep", None, who="keeper@example.com")
ONLY_NORTH = Grant("keep", frozenset(["north"]))
_numbers = itertools.count()


class Desk:
    def __init__(self, database):
        self.database, self.service = database, BookService(database)

    def farm(self, name, **expected):
        pens = {pen: Pen("pig", expected_count=count) for pen, count in expected.items()}
        save(self.database, Farm(name, ZONE.key, pens))

    def send(self, rows, grant=EVERYWHERE, heading=HEADING, **choices):
        request = pb.ImportEntriesRequest(file="book.csv", **choices)
        book_sheet.add_rows(request, (heading + rows).encode(), "")
        return self.service.import_entries(request, grant)

    def adds(self, rows, **options):
        response = self.send(rows, **options)
        assert not response.faults
        return response.new_rows

    def faults(self, rows, **options):
        return {fault.row: fault.message for fault in self.send(rows, **options).faults}

    def record(self, pen, kind, animals, grant=EVERYWHERE, request_id="", **more):
        entry = pb.Entry(pen=_name(pen), kind=f"KIND_{kind.upper()}", animals=animals, **more)
        request = pb.RecordEntryRequest(entry=entry, request_id=request_id)
        return self.service.record_entry(request, grant).entry

    def delete(self, name, grant=EVERYWHERE, **more):
        self.service.delete_entry(pb.DeleteEntryRequest(name=name, **more), grant)

    def entries(self, grant=EVERYWHERE, **scope):
        request = pb.ListEntriesRequest(page_size=4, **scope)
        while True:
            page = self.service.list_entries(request, grant)
            yield from page.entries
            if not (token := page.next_page_token):
                return
            request.page_token = token

    def balances(self, pen):
        found = self.entries(pen=_name(pen))
        return [each.balance if each.HasField("balance") else None for each in found][::-1]

    def changes(self):
        with self.database.read() as connection:
            return connection.execute(select(audit.c.who, audit.c.text).order_by(audit.c.id)).all()


def _name(pen):
    return "farms/{}/pens/{}".format(*pen.split("/"))


@pytest.fixture
def desk(database):
    desk = Desk(database)
    desk.farm("north", a=None, b=None, stated=30)
    desk.farm("south", c=None)
    return desk


MARCH = """\
2026-03-01,north,a,arrival,30
2026-03-01,South ,C,Opening,0
2026-03-02,north,a,death,1,,,lame
2026-03-02,north,a,death,1,,,lame
2026-03-02,north,a,death,0
2026-03-03,north,a,move,8,south,c
"""


def test_an_import_adds_each_event_once(desk):
    preview = desk.send(MARCH, validate_only=True)
    assert [(pen.pen, pen.after) for pen in preview.pens] == [
        (_name("north/a"), 20),
        (_name("south/c"), 8),
    ]
    assert (preview.new_rows, preview.zero_rows, desk.balances("north/a")) == (5, 1, [])
    assert [desk.adds(MARCH), desk.adds(MARCH)] == [5, 0]
    overlapping = "02/03/2026,north,a,died,1,,,edited\n" * 3 + "13/03/2026,north,a,sold,4\n"
    assert desk.adds(overlapping) == 2
    assert desk.balances("north/a") == [30, 29, 28, 27, 19, 15]
    assert desk.balances("south/c") == [0, 8]


def test_the_manuals_example(desk):
    desk.farm("north", **{"pen-1": None})
    desk.farm("south", **{"pen-7": None})
    assert [pen.after for pen in desk.send(example("book.md", "csv"), heading="").pens] == [20, 21]


def test_one_fault_stops_it_all_and_each_is_named_by_its_row(desk):
    tomorrow = datetime.now(ZONE).date() + timedelta(days=1)
    rows = {
        "2026-03-04,north,z,death,1": "north has no pen 'z'",
        "2026-03-04,west,a,death,1": "no farm 'west'",
        "2026-03-04,north,a,eaten,1": "'eaten' is no kind",
        "2026-03-04,north,a,death,3O": "'3O' is not a whole number",
        "2026-03-04,north,a,move,1": "needs the pen that it goes to",
        "2026-03-04,north,a,move,1,,a": "another pen",
        "2026-03-04,north,a,sale,1,,b": "its kind is not move",
        "03/04/2026,north,a,death,1": "could be day/month",
        "0026-03-04,north,a,death,1": "the year 26",
        f"{tomorrow},north,a,death,1": "in the future",
        ",north,a,death,1": "date is empty",
    }
    faults = desk.faults(MARCH + "\n".join(rows))
    assert list(faults) == list(range(8, 8 + len(rows)))
    for message, expected in zip(faults.values(), rows.values(), strict=True):
        assert expected in message
    impossible = "2026-03-04,north,a,sale,21\n2026-03-04,south,c,move,1,north,b\n"
    faults = desk.faults(MARCH + impossible + "2026-03-05,south,c,move in,7")
    assert list(faults) == [10]
    faults = desk.faults(MARCH + impossible)
    assert "a below 0: it would have -1 on 2026-03-04" in faults[8]
    assert "b has no count" in faults[9]
    assert desk.balances("north/a") == desk.balances("south/c") == []


def test_an_id_tells_events_apart_within_a_farm(desk):
    desk.record("north/a", "arrival", 30, date="2026-03-01")
    death = "2026-03-02,north,a,death,1,,,,"
    assert desk.adds(f"2026-03-01,north,a,arrival,30,,,,1\n{death}2\n{death}2\n") == 1
    assert desk.adds(f"{death}3\n2026-03-01,south,c,arrival,5,,,,3") == 2
    assert desk.adds("2026-03-01,north,a,arrival,30,,,,4") == 1
    assert desk.balances("north/a") == [30, 60, 59, 58]
    faults = desk.faults("2026-03-02,north,b,death,1,,,,2\n" + f"{death}5\n{death[:-5]}2,,,,5")
    assert "farms/north/entries/" in faults[2]
    assert "that of row 3" in faults[4]


def test_rows_with_only_a_date_keep_their_order_whichever_way_the_file_runs(desk):
    rows = ["2026-03-01,north,a,arrival,30", "2026-03-02,north,a,death,1"]
    rows += ["2026-03-02,north,a,hand count,28", "2026-03-02,north,a,sale,3"]
    assert desk.send("\n".join(rows[::-1])).newest_first
    assert desk.balances("north/a") == [30, 29, 28, 25]
    assert desk.adds("\n".join([*rows[:2], "2026-03-02,north,a,death,2", *rows[2:]])) == 1
    assert desk.balances("north/a") == [30, 29, 27, 28, 25]


def test_a_row_of_today_follows_what_the_book_has_and_is_not_in_the_future(desk):
    today = datetime.now(ZONE).date()
    desk.record("north/stated", "death", 1)
    assert desk.adds(f"{today},north,stated,death,1\n{today},north,stated,sale,4") == 1
    last = desk.record("north/stated", "death", 2)
    assert (desk.balances("north/stated"), last.balance) == ([30, 29, 25, 23], 23)


@pytest.mark.parametrize(
    ("rows", "choice", "balances"),
    [
        (["death,2", "sale,8"], "before", [30, 28, 20]),
        (["death,2", "sale,8"], "after", [None, None, 30]),
        (["arrival,2", "sale,8"], "after", [None, None, 30]),
        (["arrival,30", "death,2"], "before", [30, 30, 28]),
        (["arrival,5", "death,2"], "before", [30, 35, 33]),
        (["arrival,32", "death,2"], "", [32, 30, 30]),
    ],
)
def test_rows_older_than_the_expected_count(desk, rows, choice, balances):
    rows = "".join(f"2026-03-01 08:00,north,stated,{row}\n" for row in rows)
    by_default = desk.send(rows, validate_only=True)
    assert (by_default.pens[0].after, by_default.overruled_pens) == (30, 1 if choice else 0)
    assert not desk.send(rows, expected_count="before", validate_only=True).overruled_pens
    assert [desk.adds(rows, expected_count=choice), desk.adds(rows)] == [2, 0]
    assert desk.balances("north/stated") == balances


def test_an_entry_that_could_have_no_effect_or_would_invent_a_count_is_refused(desk):
    desk.record("north/stated", "hand_count", 30, date="2026-03-01")
    with refused("FAILED_PRECONDITION", "expected count of 30, so it would not change the book"):
        desk.record("north/stated", "death", 1, date="2026-03-02")
    with refused("FAILED_PRECONDITION", "b has no count"):
        desk.record("north/stated", "move_out", 5, other_pen=_name("north/b"))
    with refused("INVALID_ARGUMENT", "year in full"):
        desk.record("north/stated", "death", 1, time=stamp(datetime(26, 3, 1, tzinfo=UTC)))
    assert desk.balances("north/stated") == [30, 30]


def test_a_request_id_repeats_only_the_very_same_entry(desk):
    def death(**more):
        return desk.record("north/stated", "death", 1, request_id="one", **more)

    soon = stamp(datetime.now(UTC) + timedelta(minutes=1))
    first, again = (death(note="by the\u00a0door\n", time=soon) for _ in range(2))
    assert (first.note, first.is_repeat, again.is_repeat) == ("by the door", False, True)
    for other in ({"note": "another"}, {"note": "by the door", "date": "2026-03-01"}):
        with refused("ALREADY_EXISTS"):
            death(**other)
    assert desk.balances("north/stated") == [30, 29]


def test_a_move_between_farms_needs_the_right_on_both(desk):
    desk.adds(MARCH)
    (move, *_) = desk.entries(pen=_name("north/a"))
    with refused("PERMISSION_DENIED", "south"):
        desk.record("north/a", "move_out", 1, ONLY_NORTH, other_pen=_name("south/c"))
    with refused("PERMISSION_DENIED", "south"):
        desk.delete(move.name, ONLY_NORTH)
    known, new = (f"2026-03-03,north,a,move,{animals},south,c" for animals in (8, 1))
    assert desk.adds(known, grant=ONLY_NORTH) == 0
    assert "not for farms/south" in desk.faults(new, grant=ONLY_NORTH)[2]
    assert "no farm 'south'" in desk.faults("2026-03-04,south,c,death,1", grant=ONLY_NORTH)[2]
    assert {book_sheet.farm_of(entry.pen) for entry in desk.entries(ONLY_NORTH)} == {"north"}
    desk.delete(move.name)
    assert (desk.balances("north/a")[-1], desk.balances("south/c")) == (28, [0])


def test_a_refused_undo_of_an_import_names_no_other_farm(desk):
    added = desk.send(MARCH).added_entry
    own = next(desk.entries(pen=_name("north/a"))).name
    with refused("PERMISSION_DENIED", "^that import also changed another farm's book[^/]*$"):
        desk.delete(own, ONLY_NORTH, whole_import=True)
    assert desk.balances("south/c") == [0, 8]
    desk.delete(added, whole_import=True)
    assert desk.balances("south/c") == []


def test_who_made_and_deleted_what_is_recorded(desk):
    added = desk.send(MARCH).added_entry
    entry = desk.record("north/a", "death", 2, date="2026-03-05", note="heat")
    assert entry.recorded_by == "keeper@example.com"
    desk.delete(entry.name, Grant("keep", None, who="manager@example.com"))
    desk.delete(added, whole_import=True)
    assert [entry.pen for entry in desk.entries()] == [_name("north/stated")]
    assert {
        ("keeper@example.com", "Imported 4 entries of the book from book.csv"),
        ("keeper@example.com", "Deleted the 2 entries that keeper@example.com imported"),
        (
            "manager@example.com",
            "Deleted from the book of pen a: death 2 on 2026-03-05, "
            'entered by keeper@example.com, "heat"',
        ),
    } <= set(map(tuple, desk.changes()))


def test_what_is_listed_adds_nothing_here_and_makes_the_same_book_elsewhere(desk, tmp_path):
    desk.adds(MARCH + "2026-03-04 10:00,south,c,count,7\n2026-03-04 10:00,north,a,move,2,south,c")
    desk.record("north/stated", "move_out", 3, other_pen=_name("north/a"), note="=1+1, -2")
    rows = book_sheet.entry_rows(desk.entries(), lambda _: ZONE)
    listed = "".join(f"{csv_line(row.values())}\n" for row in rows)
    heading = f"{csv_line(book_sheet.COLUMNS)}\n"
    assert desk.adds(listed, heading=heading) == 0
    with closing(Database(f"sqlite:///{tmp_path}/other.db")) as database:
        database.migrate()
        other = Desk(database)
        other.farm("north", a=None, stated=None)
        other.farm("south", c=None)
        other.adds(listed, heading=heading)
        for pen in ("north/a", "north/stated", "south/c"):
            assert other.balances(pen) == desk.balances(pen)
        assert next(other.entries()).note == "=1+1, -2"


def test_two_imports_at_once_add_each_row_once(desk):
    with ThreadPoolExecutor(2) as threads:
        assert sorted(threads.map(desk.adds, [MARCH] * 2)) == [0, 5]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_overlapping_exports_make_the_book_of_the_whole(desk, data):
    kinds = st.sampled_from(["death,1", "death,1", "arrival,2", "count,50", "move,3,,{other}"])
    events = data.draw(st.lists(st.tuples(st.integers(2, 4), st.sampled_from("ab"), kinds)))
    events = [(1, "a", "count,500"), (1, "b", "count,500"), *sorted(events, key=lambda e: e[0])]
    cuts = sorted(data.draw(st.lists(st.integers(2, len(events)), max_size=3)))

    def book_after(*exports):
        desk.farm(farm := f"farm-{next(_numbers)}", a=None, b=None)
        for export in exports:
            desk.adds(
                "".join(
                    f"2026-03-0{day},{farm},{pen},{kind.format(other='ab'.replace(pen, ''))}\n"
                    for day, pen, kind in export
                )
            )
        return [desk.balances(f"{farm}/{pen}") for pen in "ab"]

    # Each export starts at the beginning of the day in which the last one ended.
    exports = [
        [event for event in events[:end] if event[0] >= events[max(0, start - 1)][0]]
        for start, end in itertools.pairwise([0, *cuts, len(events)])
    ]
    assert book_after(*exports) == book_after(events)


def test_a_book_that_a_move_once_started_keeps_its_numbers(database_url):
    with closing(Database(database_url)) as database:
        database.migrate("5")
        with database.write() as connection:
            for statement in (
                "farms (id, name, time_zone) VALUES (1, 'north', 'UTC')",
                "pens (id, farm_id, name, species, window_seconds, removed) "
                "VALUES (1, 1, 'a', 'pig', 600, false)",
                "entries (pen_id, at, kind, animals, note, request_id, balance) VALUES "
                "(1, 10, 'move_in', 9, '', 'x', 9), (1, 20, 'move_in', 1, '', 'y', 10)",
            ):
                connection.execute(text(f"INSERT INTO {statement}"))
        database.migrate()
        with database.write() as connection:
            settle(connection, 1)
            assert [entry.balance for entry in entries_of(connection, 1)] == [0, 9, 10]
