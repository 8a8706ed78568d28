import struct
import zlib

import numpy as np
import pytest
import yaml
from PIL import Image

from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from stream_gp._io.maps import map_files, read_map, write_map

GREYS = np.array([[0, 254, 205], [255, 128, 20]], np.uint8)  # the top row first
CELLS = [[FREE, UNKNOWN, OCCUPIED], [OCCUPIED, FREE, UNKNOWN]]  # the bottom row first
FIELDS = {
    "image": "map.png",
    "resolution": "0.05",
    "origin": "[-1.5, 2, 0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.196",
}


@pytest.fixture
def read(tmp_path):
    def call(picture=GREYS, text=None, **changes):
        fields = {name: value for name, value in (FIELDS | changes).items() if value is not None}
        if isinstance(picture, bytes):
            (tmp_path / "map.png").write_bytes(picture)
        else:
            image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
            image.save(tmp_path / changes.get("saved_as", "map.png"))
        text = text or "".join(f"{name}: {value}\n" for name, value in fields.items())
        (tmp_path / "map.yaml").write_text(text)
        return read_map(tmp_path / "map.yaml")

    return call


def test_the_image_is_turned_bottom_up_and_keeps_its_frame(read, caplog):
    grid = read()
    assert (grid.cells.tolist(), grid.resolution, grid.origin) == (CELLS, 0.05, (-1.5, 2, 0))
    assert not caplog.text


def with_clear_pixel(mode):
    alpha = np.where(GREYS == 205, 200, 255).astype(np.uint8)
    image = Image.fromarray(np.where(GREYS == 205, 0, GREYS).astype(np.uint8)).convert(mode)
    image.putalpha(Image.fromarray(alpha))
    return image


def with_clear_shade(greys, shade):
    image = Image.fromarray(np.where(GREYS == 205, shade, greys).astype(greys.dtype))
    image.info["transparency"] = shade
    return image


WIDE = GREYS.astype(np.uint16) * 257
SAME = {
    "P5 with comments": (b"P5\n# CREATOR: x\n3 2\n# y\n255\n" + GREYS.tobytes(), {}),
    "P2": (b"P2\r\n# x\r\n3 2\r\n255\r\n0 254 205\r\n255 128 20\r\n", {}),
    "P2 of 100 shades": (b"P2 3 2 100 0 99 70 100 50 8", {}),
    "P5 of 16 bits": (b"P5 3 2 65535\n" + WIDE.astype(">u2").tobytes(), {}),
    "PNG of 16 bits": (WIDE, {}),
    "RGB": (np.dstack([GREYS] * 3), {}),
    "a green wall": (np.uint8(np.where(GREYS[..., None] == 20, [0, 255, 0], GREYS[..., None])), {}),
    "palette": (Image.fromarray(GREYS).convert("RGB").quantize(), {}),
    "BMP": (GREYS, {"image": "map.bmp", "saved_as": "map.bmp"}),
    "RGBA": (with_clear_pixel("RGB"), {}),
    "grey with alpha": (with_clear_pixel("L"), {}),
    "a clear shade": (with_clear_shade(GREYS, 3), {}),
    "a clear shade of 16 bits": (with_clear_shade(WIDE, 3), {}),
    "negate": (255 - GREYS, {"negate": "1"}),
    "negate as a word": (255 - GREYS, {"negate": "True", "free_thresh": "0.25"}),
    "Humble's threshold": (GREYS, {"free_thresh": "0.25", "mode": "trinary", "negate": "false"}),
    "scale": (GREYS, {"mode": "Scale"}),
    "raw": (np.array([[100, 0, 255], [10, 101, 90]], np.uint8), {"mode": "RAW", "negate": "1"}),
    "the saver's NaN": (GREYS, {"origin": "[-1.500000, 2.000000, -nan]"}),
    "origin as lines": (GREYS, {"origin": "\n- -1.5\n- 2\n- 0", "resolution": "\t5e-2 # metres"}),
    "path as typed": (GREYS, {"image": "maps/map.png"}),
    "another machine's path": (GREYS, {"image": "/home/robot/map.png"}),
    "Windows path": (GREYS, {"image": r"C:\maps\map.png"}),
    "no thresholds": (GREYS, {"free_thresh": None, "occupied_thresh": None, "negate": None}),
}


@pytest.mark.parametrize(("picture", "changes"), SAME.values(), ids=SAME)
def test_maps_as_people_have_them(read, picture, changes):
    grid = read(picture, **changes)
    assert (grid.cells.tolist(), grid.resolution, grid.origin) == (CELLS, 0.05, (-1.5, 2, 0))


def test_thresholds_decide_every_grey(read):
    greys = np.arange(256, dtype=np.uint8)[None]
    cells = read(greys, occupied_thresh="0.5", free_thresh="0.1").cells[0].tolist()
    assert cells == [OCCUPIED] * 128 + [UNKNOWN] * 102 + [FREE] * 26


def test_a_yaw_is_applied_with_a_note(read, caplog):
    assert read(origin="[0, 0, 0.5]").origin == (0, 0, 0.5)
    assert "AMCL ignores it" in caplog.text


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT")


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))
REFUSED = {
    "no `resolution`": {"resolution": None},
    "line 2: resolution must be a finite number, not '0,05'": {"resolution": "0,05"},
    "from 0.001 to 1, not 5": {"resolution": "5"},
    "three numbers": {"origin": "[-1,5, 2,0, 0,0]"},
    "origin must be a finite number": {"origin": "[nan, 0, 0]"},
    "in radians": {"origin": "[0, 0, 90]"},
    "from 0 to 1, not 65": {"occupied_thresh": "65"},
    "is above occupied_thresh": {"free_thresh": "0.7"},
    "trinary, scale or raw": {"mode": "binary"},
    "0, 1, true or false": {"negate": "2"},
    "neither there nor beside": {"image": "other.pgm"},
    "line 5: 'negate' is given twice": {"negate": "0\nnegate: 1"},
    "not valid YAML": {"origin": "[0, 0"},
    "key: value": {"text": "- 1"},
    "name its YAML file": {"text": "P5 1 1 255 a"},
    "is no PGM": {"picture": b"version https://git-lfs"},
    "damaged or cut short": {"picture": b"P5 3 2 255\nabc"},
    "image is too large": {"picture": png_header(10_001, 10_000)},
    "too large: a map may have": {"picture": png_header(1, 90_000_000)},
    "65,536 on a side": {"picture": b"P5 900000 900000 255\n"},
    "more than 50,000 values": {"text": LAUGHS},
    "with its aliases": {"text": "a: &a [*a]"},
    "nested more than": {"text": "[" * 10_000},
    "larger than 1 MiB": {"text": "#" * (1 << 21)},
}


@pytest.mark.parametrize(("cause", "fault"), REFUSED.items(), ids=REFUSED)
def test_a_bad_map_is_refused_with_its_cause(read, cause, fault):
    with pytest.raises(ValueError, match=cause):
        read(**fault)


GRID = OccupancyMap(np.array(CELLS, np.int8), 0.025, (-1e-05, 1234.56789, 0.25))


def test_a_written_map_reads_back_and_means_the_same_by_ros_s_rule(tmp_path):
    write_map(GRID, tmp_path / "no: 1.yaml")
    grid = read_map(tmp_path / "no: 1.yaml")
    assert (grid.cells.tolist(), grid.resolution, grid.origin) == (CELLS, 0.025, GRID.origin)
    fields = yaml.safe_load((tmp_path / "no: 1.yaml").read_text())
    occupancy = 1 - np.array(Image.open(tmp_path / fields["image"]))[::-1] / 255
    assert np.array_equal(occupancy > fields["occupied_thresh"], GRID.cells == OCCUPIED)
    assert np.array_equal(occupancy < fields["free_thresh"], GRID.cells == FREE)


def test_a_map_replaces_only_a_map_and_its_own_image(read, tmp_path):
    read(image="map.pgm", saved_as="map.pgm")
    (tmp_path / "other.pgm").write_bytes(image := (tmp_path / "map.pgm").read_bytes())
    (tmp_path / "params.yaml").write_text("amcl: {}")
    for name in ("other.yaml", "params.yaml"):
        with pytest.raises(FileExistsError):
            write_map(GRID, tmp_path / name)
    write_map(GRID, tmp_path / "map.yaml")
    held = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert held == map_files(GRID) | {"other.pgm": image, "params.yaml": b"amcl: {}"}
