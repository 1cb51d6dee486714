<robot name="random_c">
  <link name="l0" />
  <link name="l1">
    <inertial>
      <origin xyz="0.01 0 0.047801" />
      <mass value="5.014" />
      <inertia ixx="0.0088329" iyy="0.0088329" izz="0.010028" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j0" type="revolute">
    <parent link="l0" />
    <child link="l1" />
    <origin xyz="0 0 0.1" />
    <axis xyz="0 0 1" />
    <limit effort="255.74" velocity="3" lower="-2.5" upper="1.2848" />
  </joint>
  <link name="l2">
    <inertial>
      <origin xyz="0.01 0 0.17588" />
      <mass value="3.4025" />
      <inertia ixx="0.038489" iyy="0.038489" izz="0.0068051" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j1" type="revolute">
    <parent link="l1" />
    <child link="l2" />
    <origin xyz="0 0 0.095602" />
    <axis xyz="0 1 0" />
    <limit effort="107.75" velocity="3" lower="-2.5" upper="0.62161" />
  </joint>
  <link name="l3">
    <inertial>
      <origin xyz="0.01 0 0.10973" />
      <mass value="1.954" />
      <inertia ixx="0.0097961" iyy="0.0097961" izz="0.0039079" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j2" type="revolute">
    <parent link="l2" />
    <child link="l3" />
    <origin xyz="0 0 0.35177" />
    <axis xyz="0 1 0" />
    <limit effort="42.294" velocity="3" lower="-2.5" upper="0.62843" />
  </joint>
  <link name="l4">
    <inertial>
      <origin xyz="0.01 0 0.049614" />
      <mass value="1.4118" />
      <inertia ixx="0.0025702" iyy="0.0025702" izz="0.0028236" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j3" type="revolute">
    <parent link="l3" />
    <child link="l4" />
    <origin xyz="0 0 0.21946" />
    <axis xyz="0 0 1" />
    <limit effort="23.568" velocity="3" lower="-2.5" upper="2.2909" />
  </joint>
  <link name="l5">
    <inertial>
      <origin xyz="0.01 0 0.056988" />
      <mass value="1.036" />
      <inertia ixx="0.0021575" iyy="0.0021575" izz="0.002072" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j4" type="revolute">
    <parent link="l4" />
    <child link="l5" />
    <origin xyz="0 0 0.099228" />
    <axis xyz="0 1 0" />
    <limit effort="9.9157" velocity="3" lower="-2.5" upper="0.5024" />
  </joint>
  <link name="l6">
    <inertial>
      <origin xyz="0.01 0 0.078348" />
      <mass value="0.5909" />
      <inertia ixx="0.0017999" iyy="0.0017999" izz="0.0011818" ixy="0" ixz="0" iyz="0" />
    </inertial>
  </link>
  <joint name="j5" type="revolute">
    <parent link="l5" />
    <child link="l6" />
    <origin xyz="0 0 0.11398" />
    <axis xyz="0 0 1" />
    <limit effort="16.619" velocity="3" lower="-2.5" upper="1.1499" />
  </joint>
</robot>
