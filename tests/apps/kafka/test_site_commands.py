import json

import pytest

from stream_gp._base.floor import Disc
from stream_gp._io.maps import read_places, write_map
from tests.support.hall import crossing, hall


def test_an_imported_site_is_served_edited_and_exported(site, tmp_path, capsys):
    def run(line):
        capsys.readouterr()
        site.run(*line.format(tmp_path).split(), "--key", "hall")
        return capsys.readouterr().out

    write_map(hall(), tmp_path / "map.yaml")
    (tmp_path / "places.csv").write_text("name,x,y\ndock,4,14.5\nold,0,12\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(site, "arguments", [])
        files = tmp_path / "map.yaml", "--places", tmp_path / "places.csv"
        site.run("site", "import", *files, "--save", tmp_path / "m")
    worker = site.serve()
    site.drain(worker)
    run("model seed {}/m --wait 120")
    site.send([(b"hall", json.dumps(scan).encode()) for scan in crossing()])

    assert "where 'r1' stands" in run("site place lift --robot r1 --radius 0.5 --wait 120")
    run("site rename dock charger --wait 120")
    run("site forget old --wait 120")
    with pytest.raises(SystemExit, match="the worker refused"):
        run("site forget old --wait 120")

    shown = json.loads(run("site show --json"))
    assert [(each["name"], each["state"]) for each in shown["robots"]] == [("r1", "placed")]
    run("site export --places {}/out.geojson")
    places = read_places(tmp_path / "out.geojson")
    lift = places.pop("lift")
    assert (lift.x, lift.y, lift.radius) == pytest.approx((9.9, 14.5, 0.5), abs=0.1)
    assert places == {"charger": Disc(4, 14.5, 1)}

    worker.stop()
    with pytest.raises(SystemExit, match="no worker reached the edit"):
        run("site forget lift --wait 0.2")
