"""Makes one file of the parts of a ROS recording."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from stream_gp._io.files.formats import ros
from stream_gp._io.ros.recording.parts import name_of, recordings

if TYPE_CHECKING:
    from stream_gp._io.files.files import File


def join_parts(files: list["File"]) -> list["File"]:
    """Each recording takes the place of its first part."""
    paths = [file.source.path for file in files if file.format is ros.FORMAT]
    stored = {path for path in paths if path and path.is_file()}
    if len(stored) < 2 or not find_spec("rosbags"):
        return files
    split = {parts[0]: parts for parts in recordings(stored) if len(parts) > 1}
    later = {part for parts in split.values() for part in parts[1:]}
    files = [file for file in files if file.source.path not in later]
    for file in files:
        if file.source.path and (parts := split.get(file.source.path)):
            file.name = name_of(parts[0])
            file.format = replace(ros.FORMAT, read=partial(ros.read, parts=parts))
    return files
