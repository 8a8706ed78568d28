import math

import numpy as np
import pytest
from pypcd4 import Encoding, PointCloud
from scipy.spatial import KDTree

from stream_gp._io.ros import clouds
from stream_gp._io.ros.messages import PointCloud2, convert
from tests.support.ros import T0, cloud

POINTS = [[1, 2, 0.5], [-3, 0.25, 1.5], [4, -1, -1]]
LOST = [[math.nan] * 3, [0, 0, 0], [math.inf, 0, 0]]
ENCODINGS = [Encoding.ASCII, Encoding.BINARY, Encoding.BINARY_COMPRESSED]


def pcd(path, points=POINTS, encoding=Encoding.BINARY):
    rows = np.c_[np.zeros(len(points)), points]
    types = np.uint16, np.float32, np.float32, np.float64
    PointCloud.from_points(rows, ("ring", "x", "y", "z"), types).save(path, encoding)
    return path


def kitti(path, points=POINTS):
    np.c_[points, np.ones(len(points))].astype("<f4").tofile(path)
    return path


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_pcd_file_is_one_bag_of_its_returns(encoding, tmp_path, read):
    path = pcd(tmp_path / "a.pcd", POINTS + LOST * 30, encoding)
    assert read(path) == [{"id": "a", "points": POINTS}]
    assert read(pcd(path, POINTS[:1], encoding))[0]["points"] == POINTS[:1]


def test_text_may_have_any_spacing(tmp_path, read):
    path = pcd(tmp_path / "a.pcd", encoding=Encoding.ASCII)
    header, body = path.read_bytes().split(b"ascii")
    path.write_bytes((header + b"ascii" + body.replace(b" ", b" \t")).replace(b"\n", b" \r\n"))
    assert read(path)[0]["points"] == POINTS


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_pcd_file_that_is_cut_anywhere_says_so(encoding, tmp_path, read):
    path = pcd(tmp_path / "a.pcd", POINTS * 20, encoding)
    whole = path.read_bytes()
    for size in range(20, len(whole) - 15, 9):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"a\.pcd: .*cut short"):
            read(path)


def test_a_pcd_file_is_refused_by_its_header_if_too_large_or_flat(tmp_path, read):
    path = pcd(tmp_path / "a.pcd")
    whole = path.read_bytes()
    for old, new, cause in [
        (b"POINTS 3", b"POINTS 99999999", "256 MiB"),
        (b" z", b" w", "x, y and z"),
    ]:
        path.write_bytes(whole.replace(old, new, 1))
        with pytest.raises(ValueError, match=cause):
            read(path)


def test_a_kitti_file_is_read_and_its_look_alikes_are_not(tmp_path, read):
    path = kitti(tmp_path / "000001.bin", POINTS + LOST)
    assert read(path) == [{"id": "000001", "points": POINTS}]
    five_columns = np.random.default_rng(0).normal(size=(40, 5)).astype("<f4").tobytes()
    for other in (path.read_bytes()[:-3], five_columns, np.random.default_rng(0).bytes(1600)):
        path.write_bytes(other)
        with pytest.raises(ValueError, match="KITTI"):
            read(path)


def test_a_kitti_sequence_is_one_robots_drive(tmp_path, read):
    (folder := tmp_path / "07/velodyne").mkdir(parents=True)
    for number in range(3):
        kitti(folder / f"{number:06}.bin")
    (tmp_path / "07/times.txt").write_text("0.0e+00\n1.0e-01\n2.0e-01\n")
    (tmp_path / "07/calib.txt").write_text("P0: 1 2 3\n")
    messages = read(tmp_path / "07", height_band="0,1")
    assert messages[2:] == [{"id": "000002", "robot": "07", "time": 0.2, "points": [[1, 2]]}]


def test_a_folders_clouds_are_timed_by_their_names(tmp_path, read):
    for name in ("1700000001.5", "1700000000250000"):
        pcd(tmp_path / f"{name}.pcd")
    assert [each["time"] for each in read(tmp_path)] == [T0 + 0.25, T0 + 1.5]


def test_a_band_that_misses_the_cloud_is_noted(tmp_path, read, caplog):
    assert read(kitti(tmp_path / "a.bin"), height_band="5,6")[0]["points"] == []
    assert "no point in the band" in caplog.text


def test_thinning_keeps_every_part_of_a_cloud():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(0, 0.5, (50_000, 3)), rng.uniform(-20, 20, (300, 3))])
    kept = clouds.thinned(points)
    assert clouds.MOST_POINTS / 3 < len(kept) <= clouds.MOST_POINTS
    assert KDTree(kept).query(points)[0].max() < 1


def test_a_band_keeps_the_nearest_point_at_each_bearing():
    points = np.random.default_rng(0).normal(size=(5000, 3)).round(5)
    nearest = {}
    for x, y, z in sorted(points.tolist(), key=lambda point: math.hypot(*point[:2])):
        if 0 <= z <= 1:
            nearest.setdefault(math.degrees(math.atan2(y, x)) // 0.5, [x, y])
    assert clouds.sliced(points, clouds.Band(0, 1)).tolist() == [
        nearest[b] for b in sorted(nearest)
    ]


def test_an_organised_cloud_may_be_big_endian_with_padded_rows():
    rows = np.zeros((2, 7), ">f8")
    rows[:, :6] = np.arange(12).reshape(2, 6)
    fields = [{"name": n, "offset": 8 * i, "datatype": 8} for i, n in enumerate("zyx")]
    layout = {"height": 2, "width": 2, "point_step": 24, "row_step": 56, "is_bigendian": True}
    message = cloud(T0, []) | layout | {"fields": fields, "data": rows.tobytes()}
    assert (convert(message, PointCloud2).points() == np.arange(12).reshape(4, 3)[:, ::-1]).all()


def test_a_real_cloud_needs_no_option(data, read):
    (thinned,), (cut,) = (read(data / "pandar40p.pcd", height_band=b) for b in (None, "0,1"))
    assert 1000 < len(thinned["points"]) <= clouds.MOST_POINTS and "robot" not in thinned
    assert np.shape(cut["points"])[1] == 2 and 300 < len(cut["points"]) <= 720
