<!-- A right arm of human size with seven joints. x points forward and z up; at zero it hangs straight down. -->
<mujoco model="arm">
  <compiler angle="radian"/>
  <default>
    <geom type="capsule"/>
  </default>
  <worldbody>
    <body name="shoulder" pos="0 0 1.4">
      <joint name="shoulder_flexion" axis="0 -1 0" range="-1.0 2.0" armature="0.05"/>
      <geom type="sphere" size="0.07" mass="3.0"/>
      <body name="yoke">
        <joint name="shoulder_abduction" axis="-1 0 0" range="-0.9 1.7" armature="0.05"/>
        <geom fromto="0 0 0 0 0 -0.08" size="0.055" mass="2.0"/>
        <body name="upper_arm" pos="0 0 -0.08">
          <joint name="humeral_rotation" axis="0 0 1" range="-1.4 1.4" armature="0.03"/>
          <geom fromto="0 0 0 0.01 0 -0.27" size="0.05" mass="4.0"/>
          <body name="forearm" pos="0.01 0 -0.27">
            <joint name="elbow" axis="0 -1 0" range="0.0 2.8" armature="0.03"/>
            <geom fromto="0 0 0 0 0 -0.16" size="0.045" mass="2.0"/>
            <body name="lower_forearm" pos="0 0 -0.16">
              <joint name="wrist_rotation" axis="0 0 1" range="-1.5 1.5" armature="0.015"/>
              <geom fromto="0 0 0 0 0.005 -0.14" size="0.035" mass="1.2"/>
              <body name="wrist" pos="0 0 -0.14">
                <joint name="wrist_flexion" axis="0 -1 0" range="-1.2 1.2" armature="0.01"/>
                <geom type="sphere" size="0.035" mass="0.5"/>
                <body name="palm" pos="0 0 -0.02">
                  <joint name="wrist_abduction" axis="-1 0 0" range="-1.0 1.0" armature="0.01"/>
                  <geom fromto="0 0 0 0 0 -0.1" size="0.035" mass="1.0"/>
                  <site name="hand" pos="0 0 -0.12"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
