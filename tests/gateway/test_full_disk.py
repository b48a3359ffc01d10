"""The spool's disk fills before the spool reaches its own limit."""

import itertools
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from barncount.cameras.shot import Shot
from barncount.domain.times import now
from barncount.gateway import clock
from barncount.gateway.spool import Spool
from tests.small_disk import SmallDisk, fill


@pytest.mark.parametrize("filled_by", ["the spool", "another program"])
def test_it_thins_and_restarts_and_sends_all_that_it_kept(tmp_path, filled_by):
    command = [sys.executable, "-m", "tests.gateway.test_full_disk", tmp_path / "spool", filled_by]
    with SmallDisk(tmp_path, "spool", 12) as disk:
        root = Path(__file__).parents[2]
        printed = subprocess.check_output([*disk.enter, "env", f"--chdir={root}", *command])
    thinned, *sent = map(int, printed.split())
    assert (len(sent) + thinned, max(sent)) == (300, 299)
    assert 30 < len(sent) < 120
    assert max(later - earlier for earlier, later in itertools.pairwise([-1, *sent])) <= 16


def outage_and_return(folder, filled_by):
    with closing(Spool(folder, 10**9)) as spool:
        for number in range(300):
            if number == 40 and filled_by == "another program":
                fill(folder)
            spool.add("a", Shot(now(), bytes(100_000 + number % 7 * 3000), number))
        print(spool.thinned)
    fill(folder)
    with closing(Spool(folder, 10**9)) as spool:
        spool.learn_time(now() - clock.uptime())
        while spooled := spool.next():
            spool.remove(spooled.id)
            print(spooled.shot.fingerprint)


if __name__ == "__main__":
    outage_and_return(Path(sys.argv[1]), sys.argv[2])
