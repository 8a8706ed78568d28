"""What recordings and the relay share: ROS's messages, its frames, and readings as bags."""
