"""Writes a map as ROS's savers do: a YAML file, and a PGM image beside it."""

from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import yaml

from stream_gp._base.floor import FREE, OCCUPIED, OccupancyMap
from stream_gp._base.outputs import Output
from stream_gp._io.files.source import Source
from stream_gp._io.maps.map_reader import FREE_THRESH, OCCUPIED_THRESH, UNKNOWN_GREY, image_path
from stream_gp._io.maps.yaml_file import YamlFile

_SIGNATURE = b"P5\n# CREATOR: stream_gp\n"


def map_files(grid: OccupancyMap, name: str = "map") -> dict[str, bytes]:
    """The contents of `name.yaml` and `name.pgm`, by those names."""
    greys = np.full(256, UNKNOWN_GREY, np.uint8)
    greys[[FREE, OCCUPIED]] = 254, 0
    height, width = grid.cells.shape
    pixels = greys[grid.cells[::-1].view(np.uint8)]
    fields = {
        "image": f"{name}.pgm",
        "mode": "trinary",
        "resolution": float(grid.resolution),
        "origin": [float(each) for each in grid.origin],
        "negate": 0,
        "occupied_thresh": OCCUPIED_THRESH,
        "free_thresh": FREE_THRESH,
    }
    text = yaml.safe_dump(fields, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return {
        f"{name}.yaml": text.encode(),
        f"{name}.pgm": _SIGNATURE + b"%d %d\n255\n" % (width, height) + pixels.tobytes(),
    }


def check_map_output(path: Path) -> None:
    """Raise what `write_map` would for this path."""
    if path.suffix.casefold() not in (".yaml", ".yml"):
        raise ValueError(f"the name of a map must end in .yaml, and {path} does not")
    _MAP.check(path)
    _image_of(path).check(path.with_suffix(".pgm"))


def write_map(grid: OccupancyMap, path: Path) -> None:
    """Both files are on disk as drafts before either replaces an earlier one."""
    check_map_output(path)
    text, pixels = map_files(grid, path.stem).values()
    with _MAP.open(path) as file:
        file.write(text)
        file.flush()
        _image_of(path).write(path.with_suffix(".pgm"), pixels)


def _is_map(file: BinaryIO) -> bool:
    with suppress(ValueError), Source(file.name) as source:
        read = YamlFile(source)
        return {"image", "resolution", "origin"} <= read.mapping(read.root, "it").keys()
    return False


def _image_of(path: Path) -> Output:
    """The user named only the YAML file, so another map's image must not be taken for its own."""

    def recognises(file: BinaryIO) -> bool:
        with suppress(ValueError, OSError, KeyError), Source(path) as source:
            read = YamlFile(source)
            if image_path(read, read.mapping(read.root, "it")["image"]).samefile(file.name):
                return True
        return file.read(len(_SIGNATURE)) == _SIGNATURE

    return Output(f"the image of {path}", recognises)


_MAP = Output("a map's YAML file", _is_map)
