"""Set-up spreadsheets, renaming, and zones that overlap or are yet to be drawn."""

import itertools

import pytest

from barncount.cameras.address import AddressRule
from barncount.client.setup_export import setup_csv, setup_xlsx
from barncount.domain.access import Grant
from barncount.server.services.admin.farm_editor import Editor
from barncount.server.services.admin.setup_files import SetupFiles
from barncount.server.store.vault import Vault
from barncount.v1 import farms_pb2
from tests.installations import (
    LEFT,
    RIGHT,
    ago,
    counted,
    encryption_key,
    farm_message,
    new_farm,
    picture,
    points,
    refused,
)
from tests.test_docs import example

HEADINGS = "farm,barn,pen,species,floor_area_m2,expected_count,camera,url,time_zone,floor\n"
# The camera with a url views no pen, so it is never contacted.
SITES = """\
NORTH,A,A-1,pig,24.5,31,cam-1,,Europe/Berlin
NORTH,A,A-2,Pigs,24.5,30,cam-1,,
NORTH,B,B-1,Sows,,,,,
NORTH,,,,,,spare,rtsp://me:hunter2@cam.test/x,
SOUTH,,house,Broilers,1200,"20,000",west,,America/Chicago
SOUTH,,house,,,,east,,
"""
_numbers = itertools.count()


class Sheets:
    """Applies rows, in which NORTH and SOUTH stand for two farms of the test's own."""

    def __init__(self, client):
        self.setup, number = client.setup, next(_numbers)
        self.north, self.south = f"farms/north-{number}", f"farms/south-{number}"

    def text(self, rows):
        return HEADINGS + rows.replace("NORTH", self.north[6:]).replace("SOUTH", self.south[6:])

    def __call__(self, rows, **options):
        content = self.text(rows).encode() if isinstance(rows, str) else rows
        sheet = farms_pb2.Spreadsheet(file_name="sites.csv", content=content)
        return self.setup.apply(spreadsheets=[sheet], **options)


@pytest.fixture
def apply(client):
    return Sheets(client)


def views_of(client, farm):
    return {
        camera.id: [(view.pen, view.floor, len(view.zone)) for view in camera.views]
        for camera in client.get_farm(farm).cameras
    }


def test_one_spreadsheet_sets_up_several_farms_after_a_preview(client, apply):
    preview = apply(SITES, validate_only=True)
    with refused("NOT_FOUND"):
        client.get_farm(apply.north)
    assert apply(SITES) == preview
    north = client.get_farm(apply.north)
    assert [(pen.barn, pen.id, pen.floor_area_m2) for pen in north.pens] == [
        *(("A", "A-1", 24.5), ("A", "A-2", 24.5), ("B", "B-1", 0))
    ]
    assert (north.time_zone, north.cameras[1].origin) == ("Europe/Berlin", "rtsp://cam.test:554")
    assert [entry.balance for entry in client.book.of(f"{apply.south}/pens/house")] == [20_000]
    assert views_of(client, apply.south) == {
        name: [("house", "all", 0)] for name in ("west", "east")
    }
    assert "are taken to see the same animals" in preview.warnings[0]
    assert "Draw the zones of cam-1" in preview.warnings[1]
    assert not apply(SITES).changes
    assert "replaces the herd book's number of A-2" in apply("NORTH,,A-2,,,25").warnings[0]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("SOUTH,,x,pig,,3O", "row 8: expected_count: '3O' is not a whole number"),
        ("SOUTH,,x,cow", "row 8: the species is pig or chicken"),
        ("SOUTH,,x", "row 8: pen x is new, so it needs a species"),
        ("Checked in March", "row 8: it has only 'Checked in March'"),
        ("NORTH,,,,,,x,rtsp://me:hunter2@cam.test/x", "row 8: camera x has the url of spare"),
        (",,x,pig", "row 8: farm is empty"),
        ("SOUTH,,,pig", "row 8: pen is empty"),
        ("SOUTH,,#N/A,pig", "row 8: pen has the spreadsheet's error"),
        ("SOUTH,,x,pig,0", "row 8: pen x needs each floor_area_m2 to be above 0"),
        ("SOUTH,,x,pig,,,west", "row 6: camera west views both pigs and chickens"),
        ("SOUTH,,x,pig,,,c,rtsp://me:hunter2@cam.test:55x/", "row 8: camera c: its url's port"),
        ("SOUTH,,x,pig,,,,,Berlin", "row 8: 'Berlin' is not a time zone"),
        ("SOUTH,,House,pig", "row 8: there is a pen 'house' already"),
        ("SOUTH,,house,,,,third,,,back", "row 6: pen house has several views, so each needs a"),
        ("NORTH,B,A-1", "row 8: pen A-1 has another barn in row 2; if they are two pens"),
    ],
)
def test_one_faulty_row_is_named_and_refuses_every_farm(client, apply, row, fault):
    with refused("INVALID_ARGUMENT", f"^sites.csv, {fault}") as caught:
        apply(SITES + row)
    assert "hunter2" not in str(caught.value)
    for farm in (apply.north, apply.south):
        with refused("NOT_FOUND"):
            client.get_farm(farm)


def test_a_row_for_another_keys_farm_refuses_the_sheet(up, client, apply):
    with up.client(client.create_key("manage", [apply.north]).secret) as manager:
        apply.setup = manager.setup
        with refused("INVALID_ARGUMENT", f"row 6: .* not for {apply.south}"):
            apply(SITES)
    with refused("NOT_FOUND"):
        client.get_farm(apply.north)


def test_a_spreadsheet_keeps_the_zones_and_settings_that_it_does_not_have(client, apply):
    views = [{"pen": "1", "zone": points(LEFT)}, {"pen": "2", "zone": points(RIGHT)}]
    pens = {"1": {"counting_hours": "06:00-20:00", "barn": "A"}, "2": {}, "3": {}}
    new_farm(client, name=apply.north, pens=pens, cameras={"cam": views, "old": [{"pen": "3"}]})
    reply = apply("NORTH,,1,,20,,cam\nNORTH,,2")
    assert [change.details for change in reply.changes] == [["floor_area_m2: none -> 20.0"]]
    assert reply.unlisted == [f"{apply.north}/cameras/old", f"{apply.north}/pens/3"]

    apply("NORTH,,3\nNORTH,,4,pig,,,old")
    assert views_of(client, apply.north)["old"] == [("4", "", 0)]
    apply("NORTH,,1,,,,cam", prune=True)
    assert views_of(client, apply.north) == {"cam": [("1", "", 4)]}


@pytest.mark.parametrize("write", [setup_csv, lambda farms: setup_csv(farms, True), setup_xlsx])
def test_a_set_up_that_is_written_out_is_whole_but_for_its_urls(client, apply, write):
    house = {"species": "SPECIES_CHICKEN", "floor_area_m2": 1200.5, "mean_weight_kg": 2.125}
    parts = [("a", LEFT), ("b", [(0.5, 1e-5), (1, 0), (1, 1 / 3)])]
    rectangle = {"corners": points(LEFT), "width_m": 2.5, "length_m": 3}
    new_farm(
        client,
        name=apply.north,
        time_zone="Asia/Tokyo",
        pens={"=1+1": house, "01": {"barn": "Süd; -2", "expected_count": 0, "window_seconds": 60}},
        cameras={
            "cam": {
                "views": [{"pen": "=1+1", "floor": f, "zone": points(z)} for f, z in parts],
                "rectangle": rectangle,
            },
            "spare": {"url": "rtsp://me:hunter2@cam.test/x", "every_seconds": 2.5},
        },
    )
    farm = client.get_farm(apply.north)
    assert b"hunter2" not in write([farm])
    assert not apply(write([farm]), prune=True).changes

    farm.name, farm.cameras[1].origin = apply.south, ""
    apply(write([farm]))
    assert client.get_farm(apply.south) == farm


def test_the_commands_take_several_files_and_all_farms(cli, client, apply, tmp_path):
    (tmp_path / "sites.csv").write_text(apply.text(SITES))
    (tmp_path / "farm.yaml").write_text(f"farm: {apply.north}-b")
    printed = cli("apply", "sites.csv", "farm.yaml").stdout
    assert printed.endswith("New: 3 farms, 4 pens, 4 cameras.\n")
    cli.environment = cli.environment | {
        "BARNCOUNT_API_KEY": client.create_key("read", [apply.north, apply.south]).secret
    }
    assert [(row["farm"][:5], row["camera"]) for row in cli.rows("cameras")] == [
        *(("north", "cam-1"), ("north", "spare"), ("south", "east"), ("south", "west"))
    ]
    cli("export-setup", "out.xlsx")
    assert not apply((tmp_path / "out.xlsx").read_bytes()).changes
    assert "exists" in cli("export-setup", "sites.csv", status=2).stderr


def test_a_camera_on_two_pens_counts_no_animal_twice(client, apply):
    apply("NORTH,,a,pig,,,cam\nNORTH,,b,pig,,,cam")
    farm = apply.north

    def counts(frames):
        client.send_frame(f"{farm}/cameras/cam", ago(), picture(8))
        return [counted(client, f"{farm}/pens/{pen}", frames)[-1].count for pen in "ab"]

    def draw(**zones):
        views = [{"pen": pen, "zone": points(zone)} for pen, zone in zones.items()]
        return client.apply_farm(farm_message(farm, {}, {"cam": views})).warnings

    assert counts(1) == [None, None]
    assert "zones are not drawn yet" in next(client.camera_states(farm)).reason
    draw(a=[], b=RIGHT)
    assert counts(2) == [None, 4]
    (warning,) = draw(a=[(0, 0), (0.75, 0), (0.75, 1), (0, 1)], b=RIGHT)
    assert warning.endswith("An animal in both counts only in b")
    assert counts(3) == [4, 4]
    assert client.pen_inventory(f"{farm}/pens/a").estimate.high < 6


def test_a_renamed_pen_and_camera_keep_their_history_and_book(client):
    farm, setup = (
        new_farm(client, pens={"pen": {"expected_count": 8}, "x": {}}),
        client.setup,
    )
    client.send_frame(f"{farm}/cameras/cam", moment := ago(), picture())
    counted(client, f"{farm}/pens/pen", 1)
    with refused("ALREADY_EXISTS"):
        setup.rename_pen(f"{farm}/pens/pen", "x")
    client.delete_pen(f"{farm}/pens/x")
    setup.rename_pen(f"{farm}/pens/pen", "x")
    setup.rename_camera(f"{farm}/cameras/cam", "eye")

    assert views_of(client, farm) == {"eye": [("x", "", 0)]}
    assert [row.count for row in client.frame_counts(f"{farm}/pens/x")] == [8]
    assert [entry.balance for entry in client.book.of(f"{farm}/pens/x")] == [8]
    assert client.picture(f"{farm}/cameras/eye", moment)
    with refused("NOT_FOUND"):
        client.send_frame(f"{farm}/cameras/cam", ago(), picture())


def test_every_change_is_recorded_without_its_password(up, client, apply):
    apply(SITES, validate_only=True)
    apply("NORTH,,a,pig\nNORTH,,,,,,cam,rtsp://me:hunter2@cam.test/")
    apply("NORTH,,a,,20\nNORTH,,,,,,cam,rtsp://me:hunter3@cam.test/")
    apply.setup.rename_pen(f"{apply.north}/pens/a", "b")
    client.delete_camera(f"{apply.north}/cameras/cam")
    query = (
        "SELECT text FROM audit JOIN farms ON farms.id = farm_id WHERE name = ? ORDER BY audit.id"
    )
    assert [text for (text,) in up.sql(query, apply.north[6:])][1:] == [
        "Added pen a",
        "Added camera cam",
        "Changed pen a: floor area: none → 20.0",
        "Changed camera cam: address changed",
        "Renamed pen a to b",
        "Removed camera cam",
    ]


def test_a_sheet_and_a_renaming_are_stored_in_either_database(database):
    grant, vault = Grant("manage", None), Vault(encryption_key())
    sheet = farms_pb2.Spreadsheet(content=(HEADINGS + SITES).encode())
    files = SetupFiles(farms_pb2.ApplyFarmsRequest(spreadsheets=[sheet]), grant, AddressRule())
    with database.write() as connection:
        editor = Editor(connection, vault, grant, preview=False)
        files.apply(editor, prune=False)
        editor.rename("camera", "SOUTH", "west", "middle")
        editor.rename("pen", "SOUTH", "house", "hall")
        assert editor.open("NORTH").pens["A-1"].barn == "A"
        assert editor.open("SOUTH").cameras["middle"].views[0].pen == "hall"


def test_the_example_in_the_docs_is_accepted(apply):
    rows = example("spreadsheets.md", "csv").replace("north", "NORTH").replace("south", "SOUTH")
    reply = apply(rows.partition("\n")[2], validate_only=True)
    assert (len(reply.changes), list(reply.warnings)) == (8, [])
