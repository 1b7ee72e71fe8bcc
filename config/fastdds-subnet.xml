<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <!-- As fastdds.xml, without its frequent announcements, which would hurt on Wi-Fi. -->
  <!-- A dropped message stops its topic until the writer's next heartbeat: by default, for up to 3 s. -->
  <data_writer profile_name="quad_control_writer" is_default_profile="true">
    <times>
      <heartbeatPeriod>
        <sec>0</sec>
        <nanosec>100000000</nanosec>
      </heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
