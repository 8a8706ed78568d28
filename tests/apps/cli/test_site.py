import json
from pathlib import Path

import numpy as np
import pytest

import stream_gp
from stream_gp._base.floor import Disc
from stream_gp._io.maps import read_map, read_places, write_map
from tests.support.files import answers, write_lines
from tests.support.hall import CELL, CORNER, crossing, hall


@pytest.fixture
def site(command):
    """Runs a `site` command that must succeed, beside an imported `m`, and gives its output."""

    def call(line):
        code, out, _ = command(f"site {line}")
        assert code == 0
        return out

    write_map(hall(), Path("map.yaml"))
    Path("places.csv").write_text("name,x,y,radius\n010,4,14.5,1\ndock,8,14.5,0.8\n")
    assert "16 by 10 m and 2 landmarks" in call("import map.yaml --places places.csv --save m")
    return call


def shown(site):
    return {each.pop("name"): each for each in json.loads(site("show m --json"))["landmarks"]}


def test_an_imported_site_names_its_places_with_no_label(site, command):
    write_lines("drive.jsonl", crossing())
    assert command("evaluate drive.jsonl --load m --events e --predictions p --plot p.png")[0] == 0
    events = [(each["event"], each.get("landmark")) for each in answers("e")]
    visits = [(event, name) for name in ("010", "dock") for event in ("entered", "left")]
    assert events == [("placed", None), *visits]
    assert answers("p")[-1]["pose"] == pytest.approx([9.9, 14.5, 0], abs=0.1)
    assert list(stream_gp.load("m").landmarks) == ["010", "dock"]


def test_export_gives_back_what_was_imported(site):
    site("export m --map out.yaml --places out.geojson")
    grid = read_map("out.yaml")
    assert (grid.resolution, grid.origin) == (CELL, (*CORNER, 0))
    assert np.array_equal(grid.cells, hall().cells)
    assert read_places("out.geojson") == {"010": Disc(4, 14.5, 1), "dock": Disc(8, 14.5, 0.8)}


def test_edits_are_saved_and_keep_the_file_s_mode(site):
    Path("m").chmod(0o600)
    assert site("place m dock --at -1.5,12 --radius 0.5") == "Placed 'dock' at -1.5,12.\n"
    site("place m packing --outline 0,12;4,12;4,14;0,14")
    site("rename m dock charger")
    site("forget m 010")
    square = [[[[0, 12], [4, 12], [4, 14], [0, 14]]]]
    assert shown(site) == {
        "charger": {"at": [-1.5, 12], "radius": 0.5},
        "packing": {"at": [2, 13], "size": [4, 2], "outline": square},
    }
    assert ["charger", "-1.50", "12.00", "disc,", "radius", "0.5"] in [
        line.split() for line in site("show m").splitlines()
    ]
    assert Path("m").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("forget m lift", "m is unchanged"),
        ("place m lift --at 400,14", "m is unchanged"),
        ("place m lift --at 1,5,2", "takes X,Y"),
        ("place m lift", "give one of"),
        ("place m lift --robot r1", "no robot stands in a file"),
        ("rename m dock", "give MODEL OLD NEW"),
        ("forget dock", "name a model file"),
        ("forget m dock --key other", "not both"),
        ("export m", "say what to write"),
        ("export m --map out.yaml --places places.csv", "must end in .geojson"),
        ("import map.yaml --save map.yaml", "not overwritten"),
        ("import map.yaml --places map.yaml --save m", "no `docks` or `waypoints`"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(site, command, line, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    message, out, _ = command(f"site {line}")
    assert cause in message
    assert (out, {path: path.read_bytes() for path in Path().iterdir()}) == ("", before)


def test_a_run_that_makes_no_use_of_the_loaded_model_is_refused(site, command):
    Path("bags.csv").write_text("bag,x,y,label\na,1,2,dock\nb,5,1,false\n")
    assert "name no robot" in command("evaluate bags.csv --load m")[0]
    assert command("evaluate bags.csv --save bags")[0] == 0
    assert "from untracked bags" in command("evaluate bags.csv --robot r1 --load bags")[0]
