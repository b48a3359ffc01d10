"""What a new release does to stored models. No graph runs here, so a graph is any bytes."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from sqlalchemy import insert

from barncount.common.errors import ModelError, SettingsError
from barncount.inference import repository
from barncount.inference.record import Record, Settings
from barncount.inference.repository import CARD, GRAPH, RECORD
from barncount.server.registry import startup
from barncount.server.registry.offers import offers
from barncount.server.store import promotions
from barncount.server.store.objects import mark, open_objects
from barncount.server.store.promotions import Target
from barncount.server.store.schema.book import entries
from barncount.server.store.schema.farms import farms, pens

HAND_COUNTED, PLAIN = 1, 2


class Site:
    def __init__(self, folder, database):
        self.database, self.objects = database, open_objects(str(folder / "objects"))
        self.package, self.own = folder / "package", folder / "own"
        self.release("pig:1")
        mark(self.objects)

    def release(self, *labels, **details):
        shutil.rmtree(self.package, ignore_errors=True)
        for label in labels:
            write_model(self.package, label, **details)

    def start(self, pig_model=None):
        self.registry = startup.open_registry(self.database, self.objects, {"pig": pig_model})
        return self.registry

    def serving(self, farm):
        with self.database.read() as connection:
            in_force = self.registry.in_force(connection)
            return self.registry.serving(connection, in_force, Target(farm), "pig")

    def offered(self, farm):
        with self.database.read() as connection:
            found = offers(connection, self.registry, self.registry.in_force(connection), farm)
        return {new.record.label: old.record.label for new, old in found.items()}

    def find(self, reference):
        with self.database.read() as connection:
            return self.registry.find(connection, PLAIN, reference)

    def promote(self, target, reference):
        version = self.find(reference)
        with self.database.write() as connection:
            promotions.promote(connection, [target], version)

    def roll_back(self, target):
        with self.database.write() as connection:
            return promotions.roll_back(connection, target)

    def graph(self, version):
        return self.registry.read(version)[GRAPH].decode()


def write_model(root, label, graph=None, min_score=0.5, card=""):
    name, version = label.split(":")
    settings = Settings(first_pixels=1, max_pixels=1, min_score=min_score)
    record = Record(
        name=name, version=int(version), species="pig", architecture="none", settings=settings
    )
    folder = root / f"{name}-v{version}"
    (folder / GRAPH).parent.mkdir(parents=True)
    (folder / GRAPH).write_text(graph or label)
    (folder / CARD).write_text(f"# {label}\n{card}")
    (folder / RECORD).write_bytes(msgspec.json.encode(record))


@pytest.fixture
def site(tmp_path, database, monkeypatch):
    site = Site(tmp_path, database)
    for module in (repository, startup):
        monkeypatch.setattr(module, "STARTERS", site.package)
    monkeypatch.setenv("BARNCOUNT_MODEL_REPOSITORY", str(site.own))
    with database.write() as connection:
        for farm in (HAND_COUNTED, PLAIN):
            connection.execute(insert(farms).values(id=farm, name=str(farm), time_zone="UTC"))
            pen = {"name": "pen", "species": "pig", "window_seconds": 60, "removed": False}
            connection.execute(insert(pens).values(id=farm, farm_id=farm, **pen))
        entry = {"at": 1, "kind": "hand_count", "animals": 9, "note": "", "request_id": ""}
        connection.execute(insert(entries).values(pen_id=HAND_COUNTED, **entry))
    return site


def test_services_that_start_together_store_a_starter_once(site):
    with ThreadPoolExecutor(4) as pool:
        registries = list(pool.map(lambda _: site.start(), range(4)))
    assert len({registry.defaults["pig"] for registry in registries}) == 1


@pytest.mark.parametrize(("still_on_disk", "default"), [(True, "theirs"), (False, "pig:2")])
def test_a_users_own_pig_2_survives_a_starter_of_that_label(site, still_on_disk, default):
    write_model(site.own, "pig:2", graph="theirs")
    site.start()
    if not still_on_disk:
        shutil.rmtree(site.own)
    site.release("pig:2")
    site.start()
    assert site.graph(site.serving(PLAIN)) == default
    assert site.graph(site.serving(HAND_COUNTED)) == "theirs"
    assert [site.graph(site.find(each)) for each in ("pig:2", "pig-starter:2")] == [
        "theirs",
        "pig:2",
    ]


def test_a_starter_whose_settings_alone_changed_is_taken_up(site):
    site.start()
    site.release("pig:1", min_score=0.4)
    site.start()
    assert site.serving(PLAIN).record.settings.min_score == 0.4
    assert site.find("pig:1").record.settings.min_score == 0.5


def test_a_corrected_card_makes_no_new_version(site):
    before = site.start().defaults
    site.release("pig:1", card="Corrected.")
    assert site.start().defaults == before


def test_a_farm_with_hand_counts_is_offered_the_new_starter_and_others_get_it(site):
    site.start()
    for newest in ("pig:2", "pig:3"):
        site.release(newest)
        site.start()
        assert [site.graph(site.serving(farm)) for farm in (HAND_COUNTED, PLAIN)] == [
            "pig:1",
            newest,
        ]
        assert [site.offered(farm) for farm in (HAND_COUNTED, PLAIN)] == [{newest: "pig:1"}, {}]


def test_an_offer_can_be_accepted_and_undone_but_a_rollback_never_accepts_it(site):
    farm = Target(HAND_COUNTED)
    site.start()
    site.release("pig:2")
    site.start()
    site.promote(farm, "pig")
    assert (site.serving(HAND_COUNTED).record.label, site.offered(HAND_COUNTED)) == ("pig:2", {})
    assert [bool(site.roll_back(farm)) for _ in range(2)] == [True, False]
    assert site.serving(HAND_COUNTED).record.label == "pig:1"


def test_a_new_starter_leaves_what_was_promoted(site):
    site.start()
    site.promote(Target(PLAIN), "pig:1")
    site.release("pig:2")
    site.start()
    assert site.serving(PLAIN).record.label == "pig:1"


def test_a_setting_may_name_an_earlier_starter(site):
    site.start()
    site.release("pig:2")
    assert site.graph(site.start("pig:1").defaults["pig"]) == "pig:1"
    with pytest.raises(ModelError, match="no model 'pig:7'"):
        site.start("pig:7")


def test_a_thorough_starter_is_stored_and_is_never_the_default(site):
    site.start()
    site.release("pig:1", "pig-thorough:1")
    site.start()
    assert site.graph(site.find("pig-thorough")) == "pig-thorough:1"
    assert (site.serving(PLAIN).record.label, site.offered(HAND_COUNTED)) == ("pig:1", {})
    with pytest.raises(SettingsError, match="too slow"):
        site.start("pig-thorough")


def test_a_starter_counts_on_when_its_files_are_lost_and_the_next_start_restores_them(site):
    starter = site.start().defaults["pig"]
    site.objects.delete_folder(starter.folder)
    assert site.graph(starter) == "pig:1"
    assert site.start().defaults["pig"] == starter
    assert site.objects.get(f"{starter.folder}/{GRAPH}") == b"pig:1"
