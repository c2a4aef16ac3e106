<?xml version="1.0"?>
<!-- Six axes and a gripper, with the habits of published files. At zero it stands upright, and three axes are in line. -->
<robot name="arm">
  <link name="base">
    <collision><origin xyz="0 0 0.05"/><geometry><cylinder radius="0.08" length="0.1"/></geometry></collision>
  </link>
  <joint name="pan" type="continuous">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.15"/><axis xyz="0 0 1"/>
    <limit effort="80" velocity="2"/>
  </joint>
  <link name="turret">
    <inertial><mass value="2"/><inertia ixx="0.005" iyy="0.005" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/><child link="upper_arm"/><origin xyz="0 0 0.1"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="80" velocity="2"/>
    <dynamics damping="0.7" friction="1.5"/>
  </joint>
  <transmission name="shoulder_gear">
    <joint name="shoulder"/>
    <actuator name="shoulder_motor"><drake:rotor_inertia value="3e-5"/><drake:gear_ratio value="100"/></actuator>
  </transmission>
  <link name="upper_arm">
    <inertial><origin xyz="0 0 0.2"/><mass value="3"/><inertia ixx="0.04" iyy="0.04" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0.2"/><geometry><box size="0.07 0.07 0.36"/></geometry></collision>
  </link>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.4"/><axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="40" velocity="2.5"/>
  </joint>
  <link name="forearm">
    <inertial><origin xyz="0 0 0.15"/><mass value="1.5"/><inertia ixx="0.012" iyy="0.012" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0.15"/><geometry><box size="0.06 0.06 0.26"/></geometry></collision>
  </link>
  <joint name="wrist_roll" type="revolute">
    <parent link="forearm"/><child link="wrist_1"/><origin xyz="0 0 0.3"/><axis xyz="0 0 1"/>
    <limit lower="-1e16" upper="1e16" effort="1000" velocity="1000"/>
  </joint>
  <link name="wrist_1">
    <inertial><mass value="0.2"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="wrist_pitch" type="revolute">
    <parent link="wrist_1"/><child link="wrist_2"/><origin xyz="0 0 0.05"/><axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="1.8" effort="10" velocity="3"/>
  </joint>
  <link name="wrist_2">
    <inertial><mass value="0.2"/><inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="wrist_yaw" type="revolute">
    <parent link="wrist_2"/><child link="palm"/><origin xyz="0 0 0.06"/><axis xyz="0 0 1"/>
    <limit lower="-3" upper="3" effort="10" velocity="0.5"/>
  </joint>
  <link name="palm">
    <inertial><origin xyz="0 0 0.03"/><mass value="0.8"/><inertia ixx="0.02" iyy="0.02" izz="0.03" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0.03"/><geometry><box size="0.05 0.14 0.05"/></geometry></collision>
  </link>
  <joint name="tool_mount" type="fixed"><parent link="palm"/><child link="tcp"/><origin xyz="0 0 0.1"/></joint>
  <link name="tcp"/>
  <joint name="left_finger" type="prismatic">
    <parent link="palm"/><child link="left_pad"/><origin xyz="0 0.01 0.12"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" effort="50" velocity="0.2"/>
    <dynamics damping="2"/>
  </joint>
  <link name="left_pad">
    <inertial><mass value="0.03"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="right_finger" type="prismatic">
    <parent link="palm"/><child link="right_pad"/><origin xyz="0 -0.01 0.12"/><axis xyz="0 1 0"/>
    <limit lower="-0.04" upper="0" effort="50" velocity="0.2"/>
    <dynamics damping="2"/>
    <mimic joint="left_finger" multiplier="-1"/>
  </joint>
  <link name="right_pad">
    <inertial><mass value="0.03"/><inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
</robot>
