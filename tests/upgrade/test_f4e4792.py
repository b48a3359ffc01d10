"""What the release at commit f4e4792 stored opens whole. write_f4e4792.py says what that is.

The archive's keys were made for it, and open nothing else.
"""

import json
import subprocess
import tarfile
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from barncount.domain.times import now
from barncount.gateway import clock
from barncount.gateway.spool import Spool
from barncount.v1.common_pb2 import FRAME_STATUS_COUNTED, TASK_STATE_SUCCEEDED
from tests.installations import Up, ago, counted, refused, send_all
from tests.servers import Postgres, tool
from tests.upgrade.answers import answers
from tests.upgrade.write_f4e4792 import drawn


def unpack(folder):
    with tarfile.open(Path(__file__).with_name("f4e4792.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def upgraded(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    old = unpack(folder / "old") / request.param
    settings = {"picture_days": 36_500, "web_port": 0}
    with ExitStack() as stack:
        if request.param == "postgresql":
            url = stack.enter_context(Postgres(folder / "postgres")).new_database()
            restore = [tool("psql"), "--quiet", "--set=ON_ERROR_STOP=1", url]
            subprocess.run([*restore, "--file", old / "dump.sql"], check=True)
            settings["database_url"] = url
        up = Up(folder / "up", **settings)
        (old / "data").rename(up.data)
        client = stack.enter_context(stack.enter_context(up).client())
        noted = json.loads((old / "noted.json").read_text())
        yield SimpleNamespace(up=up, client=client, now=answers(client), **noted)
        assert "Traceback" not in up.log, up.log


def only_what_was_there(new, old):
    """A release may add fields and named things, such as its starters. Lists must not grow."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: only_what_was_there(new[key], old[key]) for key in old if key in new}
    if isinstance(old, list) and len(new) == len(old):
        return [only_what_was_there(*pair) for pair in zip(new, old, strict=True)]
    return new


def starter(client, species):
    (label,) = (
        model.label
        for model in client.models.of("farms/west")
        if model.starter and model.label.startswith(species) and "thorough" not in model.label
    )
    return label


def test_every_answer_is_as_it_was(upgraded):
    assert only_what_was_there(upgraded.now, upgraded.answers) == upgraded.answers


def test_keys_keep_their_rights(upgraded):
    with upgraded.up.client(upgraded.secrets["reader"]) as reader:
        assert [farm.name for farm in reader.list_farms()] == ["farms/north"]
    with upgraded.up.client(upgraded.secrets["revoked"]) as revoked, refused("UNAUTHENTICATED"):
        revoked.own_key()


@pytest.mark.parametrize(
    ("farm", "pen", "model"),
    [
        ("north", "a", "north:1"),  # Fine-tuned from pig:1.
        ("north", "b", "pig:1"),  # The farm has a hand count.
        ("north", "hens", "chicken:1"),
        ("south", "a", "pig-thorough:1"),  # The farm's own, from before the name was a starter's.
        ("south", "b", None),
        ("south", "hens", None),
        ("west", "a", "pig:2"),  # The user's own.
    ],
)
def test_a_camera_counts_on_with_its_model_or_else_the_new_starter(upgraded, farm, pen, model):
    client, species = upgraded.client, "chicken" if pen == "hens" else "pig"
    send_all(client, f"farms/{farm}/cameras/{pen}", [(ago(), drawn(species, 3, 20)[0])])
    old, *_, new = counted(client, f"farms/{farm}/pens/{pen}", 4)
    assert (new.status, new.model) == (FRAME_STATUS_COUNTED, model or starter(client, species))
    if model:
        assert new.count == old.count


def test_only_the_farm_with_a_hand_count_is_offered_the_new_starters(upgraded, barncount):
    client, barncount.environment = upgraded.client, upgraded.up.client_env
    offers = {
        farm: {m.offered_instead_of for m in client.models.of(f"farms/{farm}")} - {""}
        for farm in ("north", "south")
    }
    assert offers == {"north": {"pig:1", "chicken:1"}, "south": set()}
    advice = f"barncount models promote farms/north {starter(client, 'pig')}"
    assert advice in barncount("models", "list", "farms/north").stdout
    web = httpx.URL(upgraded.up.client_env["BARNCOUNT_WEB"])
    with upgraded.up.client(upgraded.secrets["reader"]) as reader:
        cookies = {f"barncount-{web.port}": reader.sessions.sign_in_with_key().token}
    assert advice in httpx.get(web.join("/farm?farm=north"), cookies=cookies, timeout=90).text


def test_old_frames_can_be_recounted_with_an_old_model(upgraded):
    recounts = upgraded.client.recounts
    started = recounts.start("farms/west", end=ago(days=1), model="pig:1")
    *_, done = recounts.watch(started.name)
    assert (done.state, done.frames_done) == (TASK_STATE_SUCCEEDED, 3)


def test_a_trained_model_counts_files(tmp_path, barncount):
    unpack(tmp_path)
    (tmp_path / "pen.jpg").write_bytes(drawn("pig", 3, 20)[0])
    noted = json.loads((tmp_path / "sqlite/noted.json").read_text())
    old = noted["answers"]["farms/west"]["pens"]["a"]["frames"][0]
    (row,) = barncount.count("pen.jpg", "--model", "pig:2")
    assert (row["model"], row["count"]) == (old["model"], old["count"])


def test_a_gateways_spool_keeps_its_frames(tmp_path):
    with closing(Spool(unpack(tmp_path) / "spool", 2**20)) as spool:
        spool.learn_time(now() - clock.uptime())
        for image in (b"the first picture", b"the second picture"):
            spooled = spool.next()
            assert spooled.shot.image == image
            spool.remove(spooled.id)
