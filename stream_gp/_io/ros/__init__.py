"""What recordings, the relay and the node share: ROS's messages, frames and clocks.

All three pass their messages to a `Rig` and a `Sweeper`, so they read one drive alike.
"""
