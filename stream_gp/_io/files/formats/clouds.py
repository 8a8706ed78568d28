"""Clouds of points in files: PCD, KITTI's `.bin`, and a folder of either as one robot's drive."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from stream_gp._base.events import Bag, Points
from stream_gp._io.files.formats import Format
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Source, natural_order
from stream_gp._io.ros import clouds, poses
from stream_gp._io.ros.readings import Mountings

_LARGEST_MB = 256  # of one cloud, unpacked
_PCD = re.compile(rb"# \.PCD|(#.*\n)*VERSION [\d.]+\s+FIELDS ")
_PCD_DATA = re.compile(rb"^DATA +(\w+).*\n", re.MULTILINE)
_KITTI_FOLDERS = ("velodyne", "velodyne_points/data")  # of an odometry sequence, and a raw drive
_STAMP = re.compile(r"(\d{10})\.?(\d*)")  # as a file's name: seconds since 1970, and a fraction


def _claims(source: Source) -> bool:
    if source.path and source.is_folder:
        return bool(_files(source.path))
    return _is_pcd(source) or (source.suffix == ".bin" and source.is_binary)


def _is_pcd(source: Source) -> bool:
    return source.suffix == ".pcd" or bool(_PCD.match(source.start))


def _files(folder: Path) -> list[Path]:
    """The clouds of a folder that holds little else, or of the one that KITTI puts inside it."""
    folder = next(filter(Path.is_dir, map(folder.joinpath, _KITTI_FOLDERS)), folder)
    entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    found = [path for path in entries if path.suffix.casefold() in (".pcd", ".bin")]
    return sorted(found, key=natural_order) if 2 * len(found) > len(entries) else []


def _read(source: Source, options: ReadOptions) -> Iterator[Bag]:
    band = clouds.Band.parse(options.height_band) if options.height_band else None
    mountings = Mountings(options.mounting)
    if mountings.names:
        raise source.error(None, "a cloud in a file has no topic: give --mounting with no name")
    if options.robot and not band:
        raise source.error(None, "clouds are tracked, and have a --robot, only with --height-band")
    mounting = mountings.of()
    for name, time, points in _clouds(source):
        points = clouds.returned(points)
        if mounting is not None:
            points = poses.moved(points, mounting)
        reading = clouds.sliced(points, band) if band else clouds.thinned(points)
        if len(points) and not len(reading):
            low, high = np.percentile(points[:, 2], [1, 99])
            remark = f"{name} has no point in the band; its heights are {low:.2f} to {high:.2f}"
            source.warn_once(None, remark)
        yield Bag(
            name, reading, robot=source.robot if band and options.tracked else None, time=time
        )


def _clouds(source: Source) -> Iterator[tuple[str, float | None, Points]]:
    if not (source.path and source.is_folder):
        name = source.path.stem if source.path else "cloud"
        yield name, _stamp(name), _points(source)
        return
    files = _files(source.path)
    for other in sorted(set(files[0].parent.iterdir()) - set(files)):
        if not other.name.startswith("."):
            source.warn(None, f"passing over {other.name}, which is no cloud")
    stems_differ = len({path.stem for path in files}) == len(files)
    timed = list(zip(files, _times(files), strict=True))
    if all(time is not None for _, time in timed):
        timed.sort(key=lambda pair: pair[1] or 0)
    for number, (path, time) in enumerate(timed, 1):
        with Source(path) as file:
            yield path.stem if stems_differ else path.name, time, _points(file)
        source.progress("Reading", number, len(files))


def _times(files: list[Path]) -> list[float | None]:
    """From the `times.txt` of a KITTI sequence, or else from the files' names."""
    folder = files[0].absolute().parent
    listed = folder.with_name("times.txt") if folder.name == _KITTI_FOLDERS[0] else None
    if not (listed and listed.is_file()):
        return [_stamp(path.stem) for path in files]
    try:
        times = listed.read_text().split()
        return [float(times[int(path.stem)]) for path in files]
    except (ValueError, IndexError):
        raise Source(listed).error(None, "it must have a time for each numbered cloud") from None


def _stamp(name: str) -> float | None:
    """KITTI's raw drives number their clouds with ten digits too, but those start with a zero."""
    found = _STAMP.fullmatch(name)
    return float(f"{found[1]}.{found[2]}") if found and name[0] != "0" else None


def _points(source: Source) -> Points:
    is_pcd = _is_pcd(source)
    data = b"".join(islice(iter(lambda: source.stream.read(1 << 20), b""), _LARGEST_MB + 1))
    if len(data) > _LARGEST_MB << 20:
        raise source.error(None, f"the cloud is larger than {_LARGEST_MB} MiB")
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return (_pcd if is_pcd else _kitti)(source, data).astype(np.float64)


def _kitti(source: Source, data: bytes) -> np.ndarray:
    """The format has no header, so other data shows only by not looking like a cloud."""
    layout = "KITTI's layout is x, y, z and reflectance, four bytes each"
    if len(data) % 16:
        raise source.error(None, f"it is cut short, or is no KITTI cloud: {layout}")
    values = np.frombuffer(data, "<f4").reshape(-1, 4)
    if (values[:, 3] < 0).any() or (np.abs(values[np.isfinite(values)]) > 1e6).any():
        raise source.error(None, f"its numbers are not those of a KITTI cloud: {layout}")
    return values[:, :3]


def _pcd(source: Source, data: bytes) -> np.ndarray:
    try:
        from pypcd4.pypcd4 import MetaData, PointCloud
    except ImportError:
        cause = "a PCD file needs the ros extra: pip install 'stream-gp[ros]'"
        raise source.error(None, cause) from None
    if not (start := _PCD_DATA.search(data, 0, 1 << 16)):
        raise source.error(None, "the PCD header has no DATA line: is it damaged or cut short?")
    header, body = data[: start.end()].decode(errors="replace"), data[start.end() :]
    try:
        about = MetaData.parse_header(header.splitlines())
        size = about.points * sum(np.multiply(about.size, about.count).tolist())
    except (ValueError, IndexError) as error:
        cause = " ".join(str(error).splitlines()[:3])
        raise source.error(None, f"the header is not that of PCD 0.7 ({cause})") from None
    if not {"x", "y", "z"} <= set(about.fields):
        raise source.error(None, f"the cloud needs x, y and z, but has {' '.join(about.fields)}")
    if size > _LARGEST_MB << 20:
        raise source.error(None, f"the cloud is larger than {_LARGEST_MB} MiB")
    if start[1] == b"ascii":  # pypcd4 takes single spaces only, and PCL any
        body = b"\n".join(b" ".join(line.split()) for line in body.splitlines())
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy's, of an empty text
            file: Any = io.BytesIO(header.encode() + body)
            table = np.atleast_1d(PointCloud.from_fileobj(file).pc_data)
    except Exception as error:  # whatever NumPy or the decompressor raises
        raise source.error(None, f"the cloud is damaged or cut short ({error})") from None
    if len(table) != about.points:
        cause = f"the header announces {about.points:,} points, but {len(table):,} follow"
        raise source.error(None, f"{cause}: is it cut short?")
    return np.column_stack([table[axis] for axis in "xyz"])


FORMAT = Format(
    name="a cloud of points",
    read=_read,
    options={"id_prefix", "robot", "label_file", "untracked", "mounting", "height_band"},
    claims=_claims,
    timed=True,
)
