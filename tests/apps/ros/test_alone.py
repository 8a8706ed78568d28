"""`stream-gp ros` with no Kafka, under real ROS."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import stream_gp
from tests.apps.ros.drives import Drive, errors, positions
from tests.support import live, ros
from tests.support.live import POSE, TEXT, Robot
from tests.support.prometheus import fetch
from tests.support.workers import STREAM_GP, until


def test_a_drive_gives_the_same_answers_live_as_recorded(world, wean):
    robot, node = Robot(world), world.node()
    until(lambda: "waiting for scans on /scan" in robot.status["message"])
    mounting = ros.tf(0, "base_link", "laser", x=0.25)
    robot.advertise("/tf_static", ros.TF, "latched")
    robot.publish("/tf_static", mounting)
    drive = Drive(robot, wean, "/tf", "front_laser")
    drive.connect()
    for number in range(120):
        drive.step(number)
        until(lambda number=number: wean.times[number] in positions(robot))
    assert node.ready()
    assert "stream_gp_predictions_total" in node.metrics() and "<html" in fetch(f"{node.url}/")
    node.stop()

    bag = ros.record(world.folder / "drive.bag", [("/tf_static", mounting, 1), *drive.entries])
    answers = world.folder / "answers.jsonl"
    subprocess.run([*STREAM_GP, "evaluate", bag, f"--predictions={answers}"], check=True)
    recorded = [json.loads(line) for line in answers.read_text().splitlines()]
    assert positions(robot) == {each["time"]: tuple(each["pose"][:2]) for each in recorded}


@pytest.mark.parametrize("world", [1, 2], indirect=True)
def test_from_a_map_to_a_landmark_that_outlives_a_kill(world, depot):
    robot, model = Robot(world, "/r1"), world.folder / "site.model"
    robot.advertise("map", "nav_msgs/OccupancyGrid", "latched")
    robot.publish("map", live.occupancy(depot.grid))
    robot.advertise("stream_gp/label", TEXT)
    robot.subscribe("initialpose", POSE)
    drive = Drive(robot, depot, scans="laser/ranges")
    robot.advertise("laser/raw", ros.SCAN)
    remaps = ["__ns:=/r1", "scan:=laser/ranges"]
    if world.version == 2:
        remaps = ["--ros-args", "-r", remaps[0], "-r", remaps[1], "-p", "use_sim_time:=true"]
    options = f"--save={model}", "--mounting=0,0,0"
    node = world.node(*options, *remaps)
    drive.connect()
    drive.run(range(100))
    until(lambda: robot.status["state"] == "placed")
    assert max(errors(robot, depot)) < 1
    assert {each["header"]["frame_id"] for each in robot.heard["stream_gp/pose"]} == {"map"}
    assert "placed" in [each["event"] for each in robot.events]

    until(lambda: robot.has_subscriber("stream_gp/label"))
    for number in range(100, 105):
        robot.publish("stream_gp/label", {"data": "dock"})
        drive.run([number])
    until(lambda: "dock" in robot.landmarks)
    until(lambda: "dock" in [m["text"] for m in robot.heard["stream_gp/markers"][-1]["markers"]])
    assert robot.landmarks[0] == "" and ("entered", "dock") in [
        (each["event"], each.get("landmark")) for each in robot.events
    ]
    until(lambda: model.exists() and "dock" in stream_gp.load(model).landmarks)
    node.close()
    assert not robot.heard["initialpose"]  # never unasked

    robot.heard.clear()
    node = world.node(*options, "--rescue", *remaps)
    until(lambda: node.entries("the site starts from") and robot.status["scans"] == "0")
    until(lambda: "waiting for scans on /r1/laser/ranges" in robot.status["message"])
    drive.connect()
    drive.run(range(105))
    until(lambda: "dock" in robot.landmarks)
    steps = iter(range(105, len(depot.times)))
    until(lambda: drive.run([next(steps)]) or robot.heard["initialpose"])
    assert max(errors(robot, depot, "initialpose")) < 1
    node.stop()


def test_a_recording_is_played_in_simulated_time(world, wean):
    entries = [("/tf_static", ros.tf(0, "base_link", "laser", x=0.25), wean.times[0])]
    for time, scan, odometry in list(zip(wean.times, wean.scans, wean.odometry, strict=True))[:99]:
        entries += [("/scan", scan, time), ("/odom", ros.odometry(time, *odometry), time)]
    bag = ros.record(world.folder / "drive.bag", entries)
    assert world.start(["rosparam", "set", "use_sim_time", "true"]).wait() == 0
    robot, node = Robot(world), world.node()
    until(node.ready)
    world.start(["/usr/lib/rosbag/play", "--clock", "--loop", "--rate=10", "--quiet", bag])
    until(lambda: len(positions(robot)) > 50)
    assert set(positions(robot)) <= set(wean.times)
    until(lambda: wean.times[0] <= live.stamp_of(robot.heard["/diagnostics"][-1]) < wean.times[-1])


def test_the_launch_file_starts_the_node(world):
    robot = Robot(world, "/r1")
    world.env["ROS_PACKAGE_PATH"] = f"{live.ROOT / 'deploy/ros'}:/usr/share"
    options = "--metrics-port=0 --robot=rover"
    command = Path(sys.executable).with_name("stream-gp")
    arguments = f"command:={command}", f"options:={options}", "namespace:=r1"
    world.node("stream_gp", "stream_gp.launch", *arguments, program=["roslaunch"])
    until(lambda: "waiting for scans on /r1/scan" in robot.status["message"])
    assert (robot.status["hardware_id"], robot.landmarks) == ("rover", [""])
