"""Names the format of a record that a robot's bridge wrote, for the sake of its refusal."""

import re

_START = 4096  # bytes that are looked at

# The first that matches names the format.
_FORMATS = {
    "CDR, as ROS 2 serialises it": rb"\A\x00[\x01\x07]\x00[\x00-\x03]",
    "Avro behind a schema registry's prefix": rb"\A\x00.{5}",
    "a ROS message encoded twice as JSON": rb'\A\s*"\s*\{.*\\"(header|ranges|pose|fields)\\"',
    "a Kafka Connect envelope": rb'\A\s*\{\s*"(schema|payload)"\s*:\s*(\{|null)',
    "a rosbridge envelope": rb'"op"\s*:\s*"publish"|"msg"\s*:\s*\{',
    "a ROS LaserScan as JSON": rb'"(angle_increment|ranges)"\s*:',
    "a ROS Odometry as JSON": rb'"child_frame_id"\s*:',
    "a ROS PointCloud2 as JSON": rb'"(point_step|is_bigendian)"\s*:',
}
_PATTERNS = {name: re.compile(pattern, re.DOTALL) for name, pattern in _FORMATS.items()}
_OURS = re.compile(rb'"(scan|points)"\s*:\s*[\[{]')


def advice(value: bytes) -> str | None:
    """What to do about a record that is no message of ours, if its format is a known one."""
    start = value[:_START]
    for name, pattern in _PATTERNS.items():
        if pattern.search(start) and ("envelope" in name or not _OURS.search(start)):
            return f"this looks like {name}: send it through `stream-gp relay`"
    return None
