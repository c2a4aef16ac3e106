<?xml version="1.0"?>
<!-- A small electric arm with three joints. At zero it points straight forward. -->
<robot name="desk_arm">
  <link name="base"/>
  <link name="turn_link">
    <inertial>
      <origin xyz="0 0 0.03"/>
      <mass value="0.7"/>
      <inertia ixx="0.004" iyy="0.004" izz="0.006" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="turn" type="revolute">
    <parent link="base"/>
    <child link="turn_link"/>
    <origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.1" upper="2.1" effort="18" velocity="10"/>
  </joint>
  <link name="lift_link">
    <inertial>
      <origin xyz="0.18 0 0"/>
      <mass value="1.1"/>
      <inertia ixx="0.004" iyy="0.016" izz="0.016" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="lift" type="revolute">
    <parent link="turn_link"/>
    <child link="lift_link"/>
    <origin xyz="0 0 0.07"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-0.6" upper="2.1" effort="18" velocity="10"/>
  </joint>
  <link name="bend_link">
    <inertial>
      <origin xyz="0.17 0 0"/>
      <mass value="0.8"/>
      <inertia ixx="0.004" iyy="0.012" izz="0.012" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="bend" type="revolute">
    <parent link="lift_link"/>
    <child link="bend_link"/>
    <origin xyz="0.28 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-2.6" upper="0.3" effort="18" velocity="10"/>
  </joint>
  <link name="tool"/>
  <joint name="flange" type="fixed">
    <parent link="bend_link"/>
    <child link="tool"/>
    <origin xyz="0.28 0 0"/>
  </joint>
</robot>
