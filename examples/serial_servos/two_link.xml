<mujoco model="two_link">
  <compiler angle="radian"/>
  <default>
    <joint axis="0 1 0" armature="0.01" range="-2.5 2.5"/>
    <geom type="capsule" size="0.02"/>
  </default>
  <worldbody>
    <body name="upper_arm">
      <joint name="shoulder"/>
      <geom fromto="0 0 0 0 0 -0.25" mass="0.8"/>
      <body name="forearm" pos="0 0 -0.25">
        <joint name="elbow"/>
        <geom fromto="0 0 0 0 0 -0.2" mass="0.5"/>
      </body>
    </body>
  </worldbody>
</mujoco>
