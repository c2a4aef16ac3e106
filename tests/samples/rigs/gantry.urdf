<?xml version="1.0"?>
<!-- A lifting column with four hinges on it. -->
<robot name="gantry_arm">
  <link name="base"/>
  <link name="column_link">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="3.0"/>
      <inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="column" type="prismatic">
    <parent link="base"/>
    <child link="column_link"/>
    <origin xyz="0 0 0.4"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.05" upper="0.55" effort="400" velocity="10"/>
  </joint>
  <link name="swing_link">
    <inertial>
      <origin xyz="0.17 0 0"/>
      <mass value="3.0"/>
      <inertia ixx="0.01" iyy="0.04" izz="0.04" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="swing" type="revolute">
    <parent link="column_link"/>
    <child link="swing_link"/>
    <origin xyz="0.1 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.1" upper="2.1" effort="60" velocity="10"/>
  </joint>
  <link name="fold_link">
    <inertial>
      <origin xyz="0.14 0 0"/>
      <mass value="2.0"/>
      <inertia ixx="0.006" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="fold" type="revolute">
    <parent link="swing_link"/>
    <child link="fold_link"/>
    <origin xyz="0.35 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.1" upper="2.6" effort="30" velocity="10"/>
  </joint>
  <link name="dip_link">
    <inertial>
      <origin xyz="0.08 0 0"/>
      <mass value="1.0"/>
      <inertia ixx="0.003" iyy="0.006" izz="0.006" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="dip" type="revolute">
    <parent link="fold_link"/>
    <child link="dip_link"/>
    <origin xyz="0.3 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.6" effort="12" velocity="10"/>
  </joint>
  <link name="twist_link">
    <inertial>
      <origin xyz="0.04 0 0.04"/>
      <mass value="0.8"/>
      <inertia ixx="0.004" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="twist" type="revolute">
    <parent link="dip_link"/>
    <child link="twist_link"/>
    <origin xyz="0.15 0 0"/>
    <axis xyz="1 0 0"/>
    <limit lower="-2.1" upper="2.1" effort="6" velocity="10"/>
  </joint>
  <link name="tool"/>
  <joint name="flange" type="fixed">
    <parent link="twist_link"/>
    <child link="tool"/>
    <origin xyz="0.1 0 0.06"/>
  </joint>
</robot>
