<!-- A small excavator arm. -->
<mujoco model="boom">
  <compiler angle="radian"/>
  <worldbody>
    <body pos="0 0 0.5">
      <joint name="slew" axis="0 0 1"/>
      <geom type="cylinder" size="0.2 0.1" mass="30"/>
      <body pos="0.1 0 0.1">
        <joint name="boom" axis="0 -1 0"/>
        <geom type="capsule" fromto="0 0 0 1 0 0" size="0.06" mass="22"/>
        <body pos="1 0 0">
          <joint name="stick" axis="0 -1 0"/>
          <geom type="capsule" fromto="0 0 0 0.7 0 0" size="0.05" mass="11"/>
          <body pos="0.7 0 0">
            <joint name="bucket" axis="0 -1 0"/>
            <geom type="box" pos="0.15 0 0" size="0.15 0.12 0.05" mass="9"/>
            <site name="tip" pos="0.3 0 0"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
