<?xml version="1.0"?>
<!-- It lets ROS 1's roslaunch find this folder. There is nothing to build. -->
<package format="2">
  <name>stream_gp</name>
  <version>0.2.0</version>
  <description>Launches `stream-gp ros`.</description>
  <license>MIT</license>
</package>
