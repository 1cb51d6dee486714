<?xml version="1.0" encoding="UTF-8"?>
<!--
  The Fast DDS profile of every node in the tests.

  They receive over UDP, as in receive_over_udp.xml, because the tests kill nodes and some
  shared-memory ports span all domains. They announce themselves every 0.4 s in place of every 3 s,
  because a new node often misses the answer to its own first announcement.
-->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="tests" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>400000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
