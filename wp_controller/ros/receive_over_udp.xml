<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS profile. Its one address is UDP, on every interface and at the usual port. -->
<profiles xmlns="http://www.eprosima.com">
  <participant profile_name="wp_controller" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
    </rtps>
  </participant>
</profiles>
