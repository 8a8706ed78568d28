"""`stream-gp ros`: from a live robot to its site, and back.

`node` is the core, and knows no ROS. It reaches the site through a `link`: `alone` or `fleet`.
`inputs` and `outputs` adapt it to topics, through the `graph` that `ros1` or `ros2` provides.
"""
