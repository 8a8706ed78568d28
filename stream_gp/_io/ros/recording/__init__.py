"""Reads a ROS recording: its file, the topics and frames to use, and each scan with its poses."""
