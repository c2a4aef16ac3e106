<!-- The arm of a small excavator. x points forward and z up; at zero it reaches straight ahead. -->
<mujoco model="excavator">
  <compiler angle="radian"/>
  <worldbody>
    <body name="king_post" pos="0 0 0.8">
      <joint name="slew" axis="0 0 1" range="-1.55 1.55"/>
      <geom type="cylinder" size="0.2 0.1" mass="30"/>
      <body name="boom" pos="0.1 0 0.1">
        <joint name="boom" axis="0 -1 0" range="-0.35 1.35"/>
        <geom type="capsule" fromto="0 0 0 1 0 0" size="0.06" mass="22"/>
        <body name="stick" pos="1 0 0">
          <joint name="stick" axis="0 -1 0" range="-2.25 -0.15"/>
          <geom type="capsule" fromto="0 0 0 0.7 0 0" size="0.05" mass="11"/>
          <body name="bucket" pos="0.7 0 0">
            <joint name="bucket" axis="0 -1 0" range="-1.05 0.85"/>
            <geom type="box" pos="0.25 0 0" size="0.25 0.2 0.15" mass="18"/>
            <site name="tip" pos="0.5 0 0"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
