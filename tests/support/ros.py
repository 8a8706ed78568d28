"""ROS messages as dictionaries, and the recordings and bridges' records that carry them."""

import base64
import functools
import io
import json
import math

import numpy as np

SCAN, CLOUD = "sensor_msgs/msg/LaserScan", "sensor_msgs/msg/PointCloud2"
ODOMETRY, TF = "nav_msgs/msg/Odometry", "tf2_msgs/msg/TFMessage"
T0 = 1_700_000_000


def header(time, frame):
    sec, nanosec = divmod(round(time * 1e6) * 1000, 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def scan(time, ranges=(1, 2), start=0.0, step=math.pi / 2, frame="laser", limits=(0.1, 30.0)):
    ranges = [math.inf if each is None else float(each) for each in ranges]
    return {
        "header": header(time, frame),
        "angle_min": start,
        "angle_max": start + step * (len(ranges) - 1),
        "angle_increment": step,
        "time_increment": 0.0,
        "scan_time": 0.1,
        "range_min": limits[0],
        "range_max": limits[1],
        "ranges": ranges,
        "intensities": [],
    }


def echoes(time, beams, **more):
    return scan(time, [1] * len(beams), **more) | {"ranges": [{"echoes": b} for b in beams]}


def cloud(time, points, frame="laser"):
    """Each point is padded, as drivers pad them."""
    rows = np.zeros((len(points), 5), "<f4")
    rows[:, :3] = np.reshape(points, (-1, 3))
    fields = [{"name": n, "offset": 4 * i, "datatype": 7, "count": 1} for i, n in enumerate("xyz")]
    return {
        "header": header(time, frame),
        "height": 1,
        "width": len(rows),
        "fields": fields,
        "is_bigendian": False,
        "point_step": 20,
        "row_step": rows.nbytes,
        "data": rows.tobytes(),
        "is_dense": False,
    }


def _vector(x=0, y=0, z=0):
    return {"x": float(x), "y": float(y), "z": float(z)}


def _turn(yaw, roll=0.0):
    cy, sy, cr, sr = (f(angle / 2) for angle in (yaw, roll) for f in (math.cos, math.sin))
    return {"x": cy * sr, "y": sy * sr, "z": sy * cr, "w": cy * cr}


def odometry(time, x, y, yaw, frame="odom", child="base_link"):
    return {
        "header": header(time, frame),
        "child_frame_id": child,
        "pose": {
            "pose": {"position": _vector(x, y), "orientation": _turn(yaw)},
            "covariance": [0.0] * 36,
        },
        "twist": {"twist": {"linear": _vector(), "angular": _vector()}, "covariance": [0.0] * 36},
    }


def tf(time, parent, child, x=0, y=0, yaw=0, z=0, roll=0):
    motion = {"translation": _vector(x, y, z), "rotation": _turn(yaw, roll)}
    link = {"header": header(time, parent), "child_frame_id": child, "transform": motion}
    return {"transforms": [link]}


def type_of(message):
    if any(isinstance(beam, dict) for beam in message.get("ranges", ())[:1]):
        return "sensor_msgs/msg/MultiEchoLaserScan"
    marks = {"ranges": SCAN, "point_step": CLOUD, "pose": ODOMETRY, "transforms": TF}
    return next((kind for mark, kind in marks.items() if mark in message), "std_msgs/msg/String")


@functools.cache
def _store(ros1=False):
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store


def _built(store, kind, fields):
    """The dictionary as one of rosbags' objects."""
    values = {}
    for name, (form, detail) in store.fielddefs[kind][1]:
        value = fields.get(name, 0)  # only ROS 1 has `seq`
        if form.name == "NAME":
            value = _built(store, detail, value)
        elif form.name != "BASE":
            (inner_form, inner), _ = detail
            if inner_form.name == "NAME":
                value = [_built(store, inner, each) for each in value]
            else:
                value = np.array(list(value), inner[0])
        values[name] = value
    return store.types[kind](**values)


def as_cdr(message, little_endian=True):
    store, kind = _store(), type_of(message)
    built = _built(store, kind, message)
    return bytes(store.serialize_cdr(built, kind, little_endian=little_endian))


def as_ros1(message):
    store, kind = _store(ros1=True), type_of(message)
    return bytes(store.serialize_ros1(_built(store, kind, message), kind))


def record(path, entries, compression=None):
    """Write (topic, message) or (topic, message, time recorded), and return the path to read.

    The path's suffix chooses the format; with none it is a rosbag2 folder. By default the
    recorder's clock has nothing to do with the stamps.
    """
    from rosbags import rosbag1, rosbag2

    ros1, folder = path.suffix == ".bag", path.with_suffix("")
    store, connections = _store(ros1), {}
    if ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 16_000  # so that a short recording has many chunks
    else:
        plugin = rosbag2.StoragePlugin["MCAP" if path.suffix == ".mcap" else "SQLITE3"]
        writer = rosbag2.Writer(folder, version=9, storage_plugin=plugin)
    if compression and ros1:
        writer.set_compression(writer.CompressionFormat[compression])
    elif compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        for number, (topic, message, *recorded) in enumerate(entries):
            kind = type_of(message)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
            time = recorded[0] if recorded else 5000 + number / 100
            data = serialise(_built(store, kind, message), kind)
            writer.write(connections[topic], round(time * 1e9), data)
    return path if ros1 or not path.suffix else folder / path.name


def _json(value):
    return json.dumps(value, default=lambda data: base64.b64encode(data).decode())


def as_json(message):
    return _json(message).encode()


def as_ros_kafka_connector(message):
    """ROS 1's stamp, `Infinity`, and a second encoding."""
    text = _json(message).replace('"sec"', '"secs"').replace('"nanosec"', '"nsecs"')
    return json.dumps(text).encode()


def as_rosbridge(message, topic="/scan"):
    finite = json.loads(_json(message), parse_constant=lambda _: None)
    return as_json({"op": "publish", "topic": topic, "msg": finite})


def as_connect(message):
    """Jackson writes infinity as a string."""
    payload = json.loads(_json(message), parse_constant=str)
    return as_json({"schema": {"type": "struct", "fields": []}, "payload": payload})


def as_connect_bytes(message):
    return as_json({"schema": {"type": "bytes", "optional": True}, "payload": as_cdr(message)})


def avro_schema(value, name="Message"):
    if isinstance(value, dict):
        fields = [{"name": k, "type": avro_schema(v, f"{name}_{k}")} for k, v in value.items()]
        return {"type": "record", "name": name, "fields": fields}
    if isinstance(value, list):
        return {"type": "array", "items": avro_schema(value[0], name) if value else "float"}
    return {bool: "boolean", int: "long", float: "double", str: "string", bytes: "bytes"}[
        type(value)
    ]


def as_avro(message, prefix=b"\0\0\0\0\7"):
    import fastavro

    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, avro_schema(message), message)
    return prefix + stream.getvalue()
