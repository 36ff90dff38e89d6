<!--
  A table whose top is the plane z = 0, with a cube of 4 cm and 50 g on it.
  The geom with the higher priority decides how a contact behaves. The table has no friction for the robot, because
  MuJoCo makes a tool hop that slides with friction. The cube has friction with both, and is hard enough to grip.
-->
<mujoco model="table_cube">
  <worldbody>
    <geom name="table" type="box" pos="0.35 0 -0.025" size="0.65 0.6 0.025" priority="2" condim="1" rgba="0.62 0.5 0.38 1"/>
    <body name="cube" pos="0.45 0 0.02">
      <freejoint/>
      <geom name="cube" type="box" size="0.02 0.02 0.02" mass="0.05" rgba="0.8 0.15 0.12 1"
            priority="3" condim="4" friction="0.8" solref="0.01 1" solimp="0.99 0.999 0.001"/>
    </body>
  </worldbody>
</mujoco>
