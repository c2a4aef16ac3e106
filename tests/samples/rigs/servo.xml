<!-- The bench's middle turntable alone. -->
<mujoco model="servo">
  <worldbody>
    <body><joint name="servo" axis="0 0 1"/><geom type="cylinder" size="0.3 0.02" mass="10"/></body>
  </worldbody>
</mujoco>
