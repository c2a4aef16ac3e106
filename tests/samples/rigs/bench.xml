<!-- Three separate turntables, which neither gravity nor each other can disturb. -->
<mujoco model="bench">
  <default>
    <joint axis="0 0 1"/>
    <geom type="cylinder" size="0.3 0.02" mass="10"/>
  </default>
  <worldbody>
    <body pos="0 0 0"><joint name="valve"/><geom/></body>
    <body pos="1 0 0"><joint name="servo"/><geom/></body>
    <body pos="2 0 0"><joint name="motor"/><geom/></body>
  </worldbody>
</mujoco>
