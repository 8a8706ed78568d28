import gzip
import json
import math
import re

import numpy as np
import pytest

from stream_gp._base.floor import Disc, OccupancyMap, Polygons
from stream_gp._io.maps import PLACES, geojson, read_places

GRID = OccupancyMap(np.zeros((10, 20), np.int8), 1.0, (-5, -5, 0))
BOTH = {"010": Disc(1.5, -2, 1), "no": Disc(12.25, 3, 1)}
SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]
HOLE = [(1, 1), (1, 2), (2, 2)]


@pytest.fixture
def read(tmp_path):
    def call(content, grid=GRID, **options):
        path = tmp_path / "places"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_places(path, grid, **options)

    return call


def feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def collection(*features, **more):
    return json.dumps({"type": "FeatureCollection", "features": features, **more}, indent=1)


POINTS = feature("Point", [1.5, -2], name="010"), feature("Point", [12.25, 3], name="no", radius=1)
TABLE = "name,x,y\n010,1.5,-2\nno,12.25,3\n"
DOCKS = """\
docks:
  010: {type: a, pose: [1.5, -2, 3.1]}
  no:
    frame: map
    pose: [12.25, 3, 0]
"""
SAME = {
    "GeoJSON": collection(*POINTS),
    "from a GIS": collection(
        feature("MultiPoint", [[1.5, -2, 0]], Name="010", radius=None),
        feature("Point", [12.25, 3], NAME=" no", Radius="1"),
    ).encode("utf-8-sig"),
    "a dock database": DOCKS,
    "dock parameters": """\
amcl:
  ros__parameters: {waypoints: 3}
/robot1:
  docking_server:
    ros__parameters:
      docks: ['010', no]
      '010': {pose: [1.5, -2, 0]}
      unlisted: {pose: [0, 0, 0]}
      no.pose: [12.25, 3, 0]
""",
    "waypoints": """\
waypoints:
  010:
    pose:
      - 1.5
      - -2
      - 0
    orientation: [1, 0, 0, 0]
  no: {pose: [12.25, 3, 0], orientation: [0, 0, 0, 1]}
""",
    "a table": TABLE,
    "a spreadsheet's": "Stations\n\nY (m);Name;X [m];note;radius_m\n-2;010;1,5;;\n3;no;12,25;a;1\n",
    "packed UTF-16": gzip.compress(TABLE.encode("utf-16"), mtime=0),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_lists_as_people_have_them(read, content, caplog):
    assert read(content) == BOTH
    assert "taking a radius of 1 m" in caplog.text


def test_a_radius_is_for_points_that_have_none(read):
    assert [disc.radius for disc in read(collection(*POINTS), radius=0.5).values()] == [0.5, 1]


def test_a_route_graph_gives_its_nodes(read):
    edge = feature("MultiLineString", [[[0, 0], [1, 1]]], id=3, startid=0, endid=2)
    nodes = feature("Point", [0, 0], id=0), feature("Point", [1, 1], id=2)
    graph = collection(*nodes, edge, crs={"properties": {"name": "urn:ogc:def:crs:EPSG::3857"}})
    assert read(graph) == {"0": Disc(0, 0, 1), "2": Disc(1, 1, 1)}


def test_a_frame_chooses_among_docks(read):
    assert list(read(DOCKS.replace("map", "floor2"), frame="map")) == ["010"]


def test_what_is_written_reads_back_with_rings_closed_and_wound(read):
    outlines = {
        True: Disc(0.1, 0.2, 0.3),
        'Küche "1"': Polygons([[SQUARE, HOLE]]),
        "halves": Polygons([[SQUARE], [[(x + 12, y) for x, y in SQUARE]]]),
    }
    assert read(geojson(outlines | {"nowhere": Polygons([])})) == outlines
    written = json.loads(geojson({"a": Polygons([[SQUARE[::-1]]])}))["features"][0]["geometry"]
    assert written["coordinates"] == [[[0, 4], [0, 0], [4, 0], [4, 4], [0, 4]]]
    assert read(geojson({})) == {}


def test_the_map_s_yaw_decides_what_lies_on_it(read):
    turned = OccupancyMap(GRID.cells, 1.0, (0, 0, math.pi / 2))
    assert read("name,x,y\na,-5,15", turned)
    with pytest.raises(ValueError, match="off the map"):
        read("name,x,y\na,15,5", turned)


REFUSED = {
    "feature 1: 'a' lies off the map": collection(feature("Point", [-79.9, 40.4], name="a")),
    "not degrees": "name,x,y\na,4.8951,2.3702\nb,4.8953,2.3701",
    "line 4: 'no' is given twice": TABLE + "no,1,1",
    "line 6: 'no' is given twice": DOCKS + "  no: {pose: [0, 0, 0]}",
    "line 4: a number is missing": TABLE + "a,,1",
    "line 4: '' is no name": TABLE + ",1,1",
    "line 4: 'Total' looks like a row of totals": TABLE + "Total,13.75,1",
    "printable characters": TABLE + "a\0,1,1",
    "needs a radius above 0": "name,x,y,radius\na,1,1,0",
    "'radius (cm)' is the radius": "name,x,y,radius (cm)\na,1,1,50",
    "the columns name, x and y": "a,1,1",
    "in the frame 'odom', not 'map'": DOCKS.replace("map", "odom"),
    "'010' has no `pose`": DOCKS.replace("pose", "at", 1),
    "must be [x, y, yaw]": DOCKS.replace(", 3.1", ""),
    "does not merge keys": DOCKS + "    <<: {frame: odom}",
    "`dock_database`": "docking_server:\n  ros__parameters:\n    dock_database: a.yaml",
    "line 2: this is not valid JSON": '{"a":\n}',
    "must be a FeatureCollection": '{"type": "Point"}',
    "feature 3: it needs a `name`": collection(*POINTS, feature("Point", [0, 0])),
    "must be a Point, a Polygon": collection(feature("LineString", SQUARE, name="a")),
    "a position must be [x, y]": collection(feature("Point", [math.nan, 0], name="a")),
    "needs three corners": collection(feature("Polygon", [[[0, 0], [1, 1], [0, 0]]], name="a")),
    "encloses no area": collection(feature("Polygon", [[[0, 0], [1, 1], [2, 2]]], name="a")),
    "more than 1,000 places": "name,x,y\n" + "".join(f"p{i},1,1\n" for i in range(1001)),
    "larger than 8 MiB": gzip.compress(b"{" + b" " * (9 << 20), mtime=0),
    "larger than 1 MiB": TABLE + "," * (1 << 20),
    "more than 200,000 corners": '{"a": [' + "[1, 2]," * 200_000,
    "nested too deeply": '{"a":' + "[" * 100_000,
    "it is empty": "\n",
}


@pytest.mark.parametrize(("cause", "content"), REFUSED.items(), ids=REFUSED)
def test_a_bad_list_is_refused_with_its_cause(read, cause, content):
    with pytest.raises(ValueError, match=re.escape(cause)):
        read(content)


def test_places_replace_places_but_not_a_route_graph_or_a_table(tmp_path):
    path = tmp_path / "a.geojson"
    for before in (collection(feature("Point", [0, 0], id=1)), TABLE):
        path.write_text(before)
        with pytest.raises(FileExistsError):
            PLACES.write(path, geojson(BOTH))
    path.write_text(collection(*POINTS[:1]))
    PLACES.write(path, geojson(BOTH))
    assert read_places(path) == BOTH
