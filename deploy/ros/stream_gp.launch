<!-- ROS 1: put this folder on ROS_PACKAGE_PATH, and run `roslaunch stream_gp stream_gp.launch`. -->
<launch>
  <arg name="command" default="stream-gp" doc="The program, such as /opt/stream_gp/bin/stream-gp."/>
  <arg name="options" default="" doc="Options of `stream-gp ros`. Give files by their full paths."/>
  <arg name="namespace" default="/" doc="The robot's namespace."/>
  <arg name="rviz" default="false" doc="Whether to open RViz too."/>

  <group ns="$(arg namespace)">
    <node pkg="stream_gp" type="run" name="stream_gp" args="$(arg command) ros $(arg options)"
          output="screen" respawn="true" respawn_delay="5"/>
    <node pkg="rviz" type="rviz" name="rviz" args="-d $(dirname)/ros1.rviz" if="$(arg rviz)"/>
  </group>
</launch>
