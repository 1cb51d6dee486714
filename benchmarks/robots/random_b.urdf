<robot name="random_b">
  <link name="l0" />
  <link name="l1">
    <inertial>
      <origin xyz="0.01 0 0.17946" />
      <mass value="3.2069" />
      <inertia ixx="0.037635" iyy="0.037635" izz="0.0064138" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j0" type="revolute">
    <parent link="l0" />
    <child link="l1" />
    <origin xyz="0 0 0.1" />
    <axis xyz="0 0 1" />
    <limit effort="229.58" velocity="3" lower="-2.5" upper="2.4379" />
  </joint>
  <link name="l2">
    <inertial>
      <origin xyz="0.01 0 0.11179" />
      <mass value="1.8805" />
      <inertia ixx="0.0097134" iyy="0.0097134" izz="0.0037609" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j1" type="revolute">
    <parent link="l1" />
    <child link="l2" />
    <origin xyz="0 0 0.35892" />
    <axis xyz="0 1 0" />
    <limit effort="104.5" velocity="3" lower="-2.5" upper="1.7177" />
  </joint>
  <link name="l3">
    <inertial>
      <origin xyz="0.01 0 0.14011" />
      <mass value="1.5482" />
      <inertia ixx="0.011679" iyy="0.011679" izz="0.0030964" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j2" type="revolute">
    <parent link="l2" />
    <child link="l3" />
    <origin xyz="0 0 0.22357" />
    <axis xyz="0 1 0" />
    <limit effort="46.994" velocity="3" lower="-2.5" upper="0.76679" />
  </joint>
  <link name="l4">
    <inertial>
      <origin xyz="0.01 0 0.074461" />
      <mass value="1.1138" />
      <inertia ixx="0.0031722" iyy="0.0031722" izz="0.0022276" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j3" type="revolute">
    <parent link="l3" />
    <child link="l4" />
    <origin xyz="0 0 0.28022" />
    <axis xyz="0 1 0" />
    <limit effort="14.968" velocity="3" lower="-2.5" upper="2.4172" />
  </joint>
  <link name="l5">
    <inertial>
      <origin xyz="0.01 0 0.056617" />
      <mass value="1.0145" />
      <inertia ixx="0.0020985" iyy="0.0020985" izz="0.002029" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j4" type="revolute">
    <parent link="l4" />
    <child link="l5" />
    <origin xyz="0 0 0.14892" />
    <axis xyz="0 1 0" />
    <limit effort="6.6758" velocity="3" lower="-2.5" upper="1.7823" />
  </joint>
  <link name="l6">
    <inertial>
      <origin xyz="0.01 0 0.066493" />
      <mass value="0.63766" />
      <inertia ixx="0.0015774" iyy="0.0015774" izz="0.0012753" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j5" type="revolute">
    <parent link="l5" />
    <child link="l6" />
    <origin xyz="0 0 0.11323" />
    <axis xyz="0 0 1" />
    <limit effort="9.5789" velocity="3" lower="-2.5" upper="2.3595" />
  </joint>
</robot>
