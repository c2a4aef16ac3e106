<!-- A humanoid held at the pelvis, with 26 joints, and two cameras on a stand. x points forward and z up. -->
<mujoco model="humanoid">
  <compiler angle="radian"/>
  <default>
    <geom type="capsule"/>
    <joint armature="0.03"/>
  </default>
  <worldbody>
    <!-- Each looks along its own x: back at the robot from 1.4 m, and neither quite level. -->
    <body name="left_camera" pos="1.7 -0.85 1.35" euler="0.03 -0.05 2.68"/>
    <body name="right_camera" pos="1.75 0.4 1.3" euler="-0.04 -0.02 3.58"/>
    <body name="trunk" pos="0 0 1.0">
      <joint name="trunk_rotation" axis="0 0 1" range="-0.7 0.7" armature="1.0"/>
      <joint name="trunk_flexion" axis="0 1 0" range="-0.5 0.7" armature="1.0"/>
      <joint name="trunk_abduction" axis="1 0 0" range="-0.5 0.5" armature="1.0"/>
      <geom fromto="0 0 0.08 0 0 0.32" size="0.12" mass="16.0"/>
      <body name="head" pos="0 0 0.48">
        <joint name="neck_tilt" axis="0 1 0" range="-0.8 0.8"/>
        <joint name="neck_swing" axis="1 0 0" range="-0.7 0.7"/>
        <joint name="neck_pan" axis="0 0 1" range="-1.2 1.2"/>
        <geom type="sphere" pos="0.01 0 0.1" size="0.09" mass="3.0"/>
      </body>
      <body name="right_shoulder" pos="0 -0.22 0.38">
        <joint name="right_shoulder_flexion" axis="0 -1 0" range="-1.0 2.0" armature="0.25"/>
        <joint name="right_shoulder_abduction" axis="-1 0 0" range="-0.5 1.7" armature="0.25"/>
        <joint name="right_humeral_rotation" axis="0 0 1" range="-1.4 1.4" armature="0.12"/>
        <geom fromto="0 0 0 0 0 -0.32" size="0.05" mass="3.5"/>
        <body name="right_forearm" pos="0 0 -0.32">
          <joint name="right_elbow" axis="0 -1 0" range="-0.2 2.6" armature="0.1"/>
          <geom fromto="0 0 0 0 0 -0.28" size="0.04" mass="2.0"/>
          <body name="right_palm" pos="0 0 -0.28">
            <joint name="right_wrist_rotation" axis="0 0 1" range="-1.5 1.5"/>
            <joint name="right_wrist_flexion" axis="0 -1 0" range="-1.2 1.2"/>
            <joint name="right_wrist_abduction" axis="-1 0 0" range="-1.0 1.0"/>
            <geom fromto="0 0 0 0 0 -0.1" size="0.035" mass="0.7"/>
            <site name="right_hand" pos="0 0 -0.12"/>
          </body>
        </body>
      </body>
      <body name="left_shoulder" pos="0 0.22 0.38">
        <joint name="left_shoulder_flexion" axis="0 -1 0" range="-1.0 2.0" armature="0.25"/>
        <joint name="left_shoulder_abduction" axis="1 0 0" range="-0.5 1.7" armature="0.25"/>
        <joint name="left_humeral_rotation" axis="0 0 -1" range="-1.4 1.4" armature="0.12"/>
        <geom fromto="0 0 0 0 0 -0.32" size="0.05" mass="3.5"/>
        <body name="left_forearm" pos="0 0 -0.32">
          <joint name="left_elbow" axis="0 -1 0" range="-0.2 2.6" armature="0.1"/>
          <geom fromto="0 0 0 0 0 -0.28" size="0.04" mass="2.0"/>
          <body name="left_palm" pos="0 0 -0.28">
            <joint name="left_wrist_rotation" axis="0 0 -1" range="-1.5 1.5"/>
            <joint name="left_wrist_flexion" axis="0 -1 0" range="-1.2 1.2"/>
            <joint name="left_wrist_abduction" axis="1 0 0" range="-1.0 1.0"/>
            <geom fromto="0 0 0 0 0 -0.1" size="0.035" mass="0.7"/>
            <site name="left_hand" pos="0 0 -0.12"/>
          </body>
        </body>
      </body>
    </body>
    <body name="right_thigh" pos="0 -0.1 0.9">
      <joint name="right_hip" axis="0 -1 0" range="-0.6 1.2" armature="0.3"/>
      <geom fromto="0 0 0 0 0 -0.4" size="0.06" mass="5.0"/>
      <body name="right_shin" pos="0 0 -0.4">
        <joint name="right_knee" axis="0 1 0" range="-0.1 1.7" armature="0.15"/>
        <geom fromto="0 0 0 0 0 -0.38" size="0.045" mass="2.5"/>
        <body name="right_foot" pos="0 0 -0.38">
          <joint name="right_ankle" axis="0 -1 0" range="-0.7 0.7"/>
          <geom fromto="-0.04 0 -0.04 0.14 0 -0.04" size="0.03" mass="0.8"/>
        </body>
      </body>
    </body>
    <body name="left_thigh" pos="0 0.1 0.9">
      <joint name="left_hip" axis="0 -1 0" range="-0.6 1.2" armature="0.3"/>
      <geom fromto="0 0 0 0 0 -0.4" size="0.06" mass="5.0"/>
      <body name="left_shin" pos="0 0 -0.4">
        <joint name="left_knee" axis="0 1 0" range="-0.1 1.7" armature="0.15"/>
        <geom fromto="0 0 0 0 0 -0.38" size="0.045" mass="2.5"/>
        <body name="left_foot" pos="0 0 -0.38">
          <joint name="left_ankle" axis="0 -1 0" range="-0.7 0.7"/>
          <geom fromto="-0.04 0 -0.04 0.14 0 -0.04" size="0.03" mass="0.8"/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
