import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from barncount.client import ServiceError, read_farm_file
from tests.installations import LEFT, farm_message, points

CLEAN = """\
farm: north
time_zone: Europe/Berlin
pens:
  - {name: Bucht-ü, species: pig, floor_area_m2: 24, expected_count: 31}
cameras:
  - name: cam-1
    views:
      - {pen: Bucht-ü, zone: [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}
"""
FARM = farm_message(
    "farms/north",
    {"Bucht-ü": {"floor_area_m2": 24, "expected_count": 31}},
    {"cam-1": {"handheld": False, "views": [{"pen": "Bucht-ü", "zone": points(LEFT)}]}},
    time_zone="Europe/Berlin",
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content):
        path = tmp_path_factory.getbasetemp() / "farm.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_farm_file(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "  \r\n\r\n"),
        f"---\n# Ours\n{CLEAN}...\n",
        CLEAN.replace("pig", "Pigs").replace("31", '"31"').replace("0.5", ".5"),
        CLEAN.replace("cam-1", "cam-1\n    url:"),
        CLEAN.replace("24", "24.000").replace("31", "31.0"),
        CLEAN.replace("species: pig", "<<: {species: pig}"),
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == FARM


@pytest.mark.parametrize("name", ["010", "no", "1.10", "2026-01-02", "12:30"])
def test_a_name_stays_as_it_was_typed(read, name):
    assert read(CLEAN.replace("Bucht-ü", name)).pens[0].id == name


@given(st.text(st.characters(categories=["L", "N", "P", "S"], max_codepoint=0xFFFF), min_size=1))
def test_any_quoted_name_is_read_back(read, name):
    assert read(CLEAN.replace("cam-1", json.dumps(name, ensure_ascii=False))).cameras[0].id == name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN + "pens: []", "line 9: pens is given twice"),
        (CLEAN + "---\n" + CLEAN, "line 9"),
        (CLEAN.replace("expected_count", "expected"), r"unknown field `expected` - at `pens\[0\]`"),
        (CLEAN.replace("24", "24,5"), "unknown field `5`"),
        (CLEAN.replace("0.5", "0,5"), "length 2"),
        (CLEAN.replace("31", "many"), "expected_count"),
        (CLEAN.replace("31", "12.000"), "line 4: .* could mark thousands; write 12000 or 12$"),
        (CLEAN.replace("24", "1.200"), "write 1200 or 1.2$"),
        (CLEAN.replace("pig", "cow"), "pig or chicken"),
        (CLEAN.replace("    views", "\tviews"), "line 7"),
        ("farm: &a [*a]", "nested too deeply"),
        pytest.param("farm: " + "[" * 10**5 + "]" * 10**5, "nest", id="deep"),
        pytest.param(CLEAN.replace("zone: [", "zone: [" + "[0, 0], " * 200), "<= 200", id="zone"),
    ],
)
def test_a_fault_is_named(read, content, cause):
    with pytest.raises(ServiceError, match=cause):
        read(content)


def test_a_syntax_error_does_not_quote_a_password(read):
    with pytest.raises(ServiceError) as caught:
        read(CLEAN.replace("cam-1", "cam-1\n    url: rtsp://me:hunter2@cam: x"))
    assert "line 7" in str(caught.value)
    assert "hunter2" not in str(caught.value)
