<?xml version="1.0" encoding="UTF-8"?>
<!-- On loopback, a newcomer such as `quad land` finds a node at its next announcement: by default, in up to 3 s. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="quad_control" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>250000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
