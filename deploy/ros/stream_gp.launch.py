"""ROS 2: ros2 launch deploy/ros/stream_gp.launch.py options:="--save site.model" rviz:=true"""

import shlex
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction

ARGUMENTS = {
    "command": ("stream-gp", "The program, such as ~/stream_gp/.venv/bin/stream-gp."),
    "options": ("", "Options of `stream-gp ros`."),
    "namespace": ("", "The robot's namespace."),
    "use_sim_time": ("false", "Whether /clock tells the time."),
    "rviz": ("false", "Whether to open RViz too."),
}


def processes(context):
    given = context.launch_configurations
    shared = ["--ros-args", "-r", f"__ns:=/{given['namespace'].strip('/')}"]
    shared += ["-p", f"use_sim_time:={given['use_sim_time'].lower()}"]
    node = [str(Path(given["command"]).expanduser()), "ros", *shlex.split(given["options"])]
    actions = [
        # The timeout leaves time to save the site, or to send the last labels.
        ExecuteProcess(
            cmd=node + shared, output="screen", respawn=True, respawn_delay=5, sigterm_timeout="20"
        )
    ]
    if given["rviz"].lower() == "true":
        view = str(Path(__file__).with_name("ros2.rviz"))
        actions.append(ExecuteProcess(cmd=["rviz2", "-d", view, *shared]))
    return actions


def generate_launch_description():
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=processes)])
