"""Reads a ROS recording: its files, and each scan with its poses."""
