"""A ROS node that does as its standard input says, and prints what it hears. Each is a JSON line.

It uses rospy or rclpy directly, and none of stream_gp. With `echo`, it only answers each scan.
"""

import array
import contextlib
import importlib
import json
import os
import signal
import sys
import threading
import time

IS_ROS1 = os.environ["ROS_VERSION"] == "1"
printing = threading.Lock()


def message_class(kind):
    package, *_, name = kind.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def filled(message, fields):
    for name, value in fields.items():
        name = {"sec": "secs", "nanosec": "nsecs"}.get(name, name) if IS_ROS1 else name
        if isinstance(value, dict):
            filled(getattr(message, name), value)
        elif name == "transforms":
            link = message_class("geometry_msgs/TransformStamped")
            message.transforms = [filled(link(), each) for each in value]
        elif isinstance(old := getattr(message, name), array.array):
            setattr(message, name, array.array(old.typecode, value))
        else:
            setattr(message, name, value)
    return message


def plain(value):
    if isinstance(value, bytes):
        return value[0] if len(value) == 1 else list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "nsecs"):
        return {"sec": value.secs, "nanosec": value.nsecs}
    names = value.__slots__ if IS_ROS1 else value.get_fields_and_field_types()
    return {name: getattr(value, name) for name in names}


def say(topic, message):
    line = {"time": time.monotonic(), "topic": topic, "message": message}
    with printing:
        print(json.dumps(line, default=plain), flush=True)


class Ros1:
    def __init__(self, name):
        self.ros = importlib.import_module("rospy")
        self.ros.init_node(name, anonymous=True, disable_signals=True, disable_rosout=True)

    def advertise(self, topic, kind, quality):
        latch = quality == "latched"
        made = self.ros.Publisher(topic, kind, queue_size=1000, latch=latch, tcp_nodelay=True)
        return made.publish, made.get_num_connections

    def subscribe(self, topic, kind, quality, callback):
        self.ros.Subscriber(topic, kind, callback, tcp_nodelay=True)

    def close(self):
        self.ros.signal_shutdown("done")


class Ros2:
    def __init__(self, name):
        self.ros, self.qos = map(importlib.import_module, ["rclpy", "rclpy.qos"])
        self.ros.init()
        self.node = self.ros.create_node(name)
        self.spinning = threading.Thread(target=self.spin)
        self.spinning.start()

    def spin(self):
        with contextlib.suppress(self.ros.executors.ExternalShutdownException):
            self.ros.spin(self.node)

    def close(self):
        self.ros.shutdown()
        self.spinning.join()
        self.node.destroy_node()

    def profile(self, quality):
        options = {
            "latched": {"durability": self.qos.DurabilityPolicy.TRANSIENT_LOCAL},
            "lossy": {"reliability": self.qos.ReliabilityPolicy.BEST_EFFORT},
        }
        return self.qos.QoSProfile(depth=1000, **options.get(quality, {}))

    def advertise(self, topic, kind, quality):
        made = self.node.create_publisher(kind, topic, self.profile(quality))
        return made.publish, made.get_subscription_count

    def subscribe(self, topic, kind, quality, callback):
        self.node.create_subscription(kind, topic, callback, self.profile(quality))


def obey(ros):
    publishers = {}
    for line in sys.stdin:
        verb, topic, *rest = json.loads(line)
        if verb == "advertise":
            kind = message_class(rest[0])
            publishers[topic] = kind, *ros.advertise(topic, kind, rest[1])
        elif verb == "subscribe":
            ros.subscribe(topic, message_class(rest[0]), rest[1], lambda m, t=topic: say(t, m))
        elif verb == "count":
            say(f"subscribers {topic}", publishers[topic][2]())
        else:
            kind, publish, _ = publishers[topic]
            message, started = filled(kind(), rest[0]), time.monotonic()
            publish(message)
            say(f"published {topic}", started)


def echo(ros):
    kind = message_class("geometry_msgs/PoseWithCovarianceStamped")
    publish, _ = ros.advertise("/stream_gp/pose", kind, None)
    scans, odometry = map(message_class, ["sensor_msgs/LaserScan", "nav_msgs/Odometry"])
    ros.subscribe("/odom", odometry, "lossy", lambda _: None)
    ros.subscribe("/scan", scans, "lossy", lambda scan: publish(kind(header=scan.header)))
    threading.Event().wait()


if __name__ == "__main__":
    role = {"obey": obey, "echo": echo}[sys.argv[1]]
    ros = (Ros1 if IS_ROS1 else Ros2)(role.__name__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        role(ros)
    ros.close()
    os._exit(0)
