<robot name="random_a">
  <link name="l0" />
  <link name="l1">
    <inertial>
      <origin xyz="0.01 0 0.058188" />
      <mass value="1.5699" />
      <inertia ixx="0.0033416" iyy="0.0033416" izz="0.0031397" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j0" type="revolute">
    <parent link="l0" />
    <child link="l1" />
    <origin xyz="0 0 0.1" />
    <axis xyz="0 0 1" />
    <limit effort="63.992" velocity="3" lower="-2.5" upper="1.8924" />
  </joint>
  <link name="l2">
    <inertial>
      <origin xyz="0.01 0 0.092337" />
      <mass value="1.2747" />
      <inertia ixx="0.0048974" iyy="0.0048974" izz="0.0025494" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j1" type="revolute">
    <parent link="l1" />
    <child link="l2" />
    <origin xyz="0 0 0.11638" />
    <axis xyz="0 1 0" />
    <limit effort="40.046" velocity="3" lower="-2.5" upper="2.4469" />
  </joint>
  <link name="l3">
    <inertial>
      <origin xyz="0.01 0 0.098143" />
      <mass value="0.75507" />
      <inertia ixx="0.0031793" iyy="0.0031793" izz="0.0015101" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j2" type="revolute">
    <parent link="l2" />
    <child link="l3" />
    <origin xyz="0 0 0.18467" />
    <axis xyz="0 1 0" />
    <limit effort="21.003" velocity="3" lower="-2.5" upper="1.6703" />
  </joint>
  <link name="l4">
    <inertial>
      <origin xyz="0.01 0 0.07623" />
      <mass value="0.56245" />
      <inertia ixx="0.0016519" iyy="0.0016519" izz="0.0011249" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j3" type="revolute">
    <parent link="l3" />
    <child link="l4" />
    <origin xyz="0 0 0.19629" />
    <axis xyz="0 0 1" />
    <limit effort="12.53" velocity="3" lower="-2.5" upper="1.9139" />
  </joint>
  <link name="l5">
    <inertial>
      <origin xyz="0.01 0 0.080333" />
      <mass value="0.4306" />
      <inertia ixx="0.0013569" iyy="0.0013569" izz="0.0008612" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j4" type="revolute">
    <parent link="l4" />
    <child link="l5" />
    <origin xyz="0 0 0.15246" />
    <axis xyz="0 1 0" />
    <limit effort="5.4103" velocity="3" lower="-2.5" upper="2.3629" />
  </joint>
  <link name="l6">
    <inertial>
      <origin xyz="0.01 0 0.079027" />
      <mass value="0.26778" />
      <inertia ixx="0.00082524" iyy="0.00082524" izz="0.00053557" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j5" type="revolute">
    <parent link="l5" />
    <child link="l6" />
    <origin xyz="0 0 0.16067" />
    <axis xyz="0 0 1" />
    <limit effort="5.3018" velocity="3" lower="-2.5" upper="1.9835" />
  </joint>
  <link name="l7">
    <inertial>
      <origin xyz="0.01 0 0.077201" />
      <mass value="0.2358" />
      <inertia ixx="0.00070425" iyy="0.00070425" izz="0.0004716" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j6" type="revolute">
    <parent link="l6" />
    <child link="l7" />
    <origin xyz="0 0 0.15805" />
    <axis xyz="0 1 0" />
    <limit effort="3.5287" velocity="3" lower="-2.5" upper="1.8153" />
  </joint>
</robot>
