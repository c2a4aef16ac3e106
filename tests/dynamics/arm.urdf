<?xml version="1.0"?>
<!-- A small arm with four hinges, on which every joint but the first bears a load. -->
<robot name="arm">
  <link name="base"/>
  <link name="turret">
    <inertial>
      <origin xyz="0 0.01 0.05"/>
      <mass value="3"/>
      <inertia ixx="0.02" iyy="0.02" izz="0.01" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.2 0 0.02" rpy="0.1 0.2 0"/>
      <mass value="4"/>
      <inertia ixx="0.01" iyy="0.06" izz="0.06" ixy="0.002" ixz="0" iyz="0.001"/>
    </inertial>
  </link>
  <link name="forearm">
    <inertial>
      <origin xyz="0.15 0.01 0"/>
      <mass value="2"/>
      <inertia ixx="0.004" iyy="0.02" izz="0.02" ixy="0" ixz="0.001" iyz="0"/>
    </inertial>
  </link>
  <link name="palm">
    <inertial>
      <origin xyz="0.06 0 0"/>
      <mass value="0.8"/>
      <inertia ixx="0.001" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="tool">
    <inertial>
      <mass value="0.1"/>
      <inertia ixx="0.0001" iyy="0.0001" izz="0.0001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="pan" type="revolute">
    <parent link="base"/>
    <child link="turret"/>
    <origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.2" upper="3.2" effort="60" velocity="3"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/>
    <child link="upper_arm"/>
    <origin xyz="0 0.05 0.1" rpy="1.5707963 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="100" velocity="3"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0.4 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="50" velocity="3"/>
  </joint>
  <joint name="wrist" type="revolute">
    <parent link="forearm"/>
    <child link="palm"/>
    <origin xyz="0.35 0 0" rpy="0.7 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.5" upper="2.5" effort="15" velocity="3"/>
  </joint>
  <joint name="flange" type="fixed">
    <parent link="palm"/>
    <child link="tool"/>
    <origin xyz="0.12 0 0"/>
  </joint>
</robot>
