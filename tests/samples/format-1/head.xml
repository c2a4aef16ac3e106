<!-- A head on a tilt, swing and pan neck, with two eyes 0.1 m ahead of the pan axis. x points forward and z up. -->
<mujoco model="head">
  <compiler angle="radian"/>
  <default>
    <default class="eye">
      <joint armature="0.0004"/>
      <geom type="sphere" size="0.025" mass="0.15"/>
    </default>
  </default>
  <worldbody>
    <body name="neck">
      <joint name="neck_tilt" axis="0 1 0" range="-1.1 1.1" armature="0.02"/>
      <joint name="neck_swing" axis="1 0 0" range="-1.1 1.1" armature="0.02"/>
      <geom type="capsule" fromto="0 0 0 0 0 0.04" size="0.03" mass="0.5"/>
      <body name="head" pos="0 0 0.05">
        <joint name="neck_pan" axis="0 0 1" range="-1.6 1.6" armature="0.02"/>
        <geom type="ellipsoid" pos="0.01 0 0.04" size="0.1 0.08 0.09" mass="1.8"/>
        <body name="left_eye" pos="0.1 0.035 0.05" childclass="eye">
          <joint name="left_eye_tilt" axis="0 1 0" range="-0.9 0.9"/>
          <joint name="left_eye_pan" axis="0 0 1" range="-0.9 0.9"/>
          <geom/>
        </body>
        <body name="right_eye" pos="0.1 -0.035 0.05" childclass="eye">
          <joint name="right_eye_tilt" axis="0 1 0" range="-0.9 0.9"/>
          <joint name="right_eye_pan" axis="0 0 1" range="-0.9 0.9"/>
          <geom/>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
