<?xml version="1.0"?>
<!--
  KUKA LBR iiwa 14 R820, with the names that lbr_fri_ros2_stack gives it. Kinematics, masses and torques are
  the figures of Drake and MuJoCo Menagerie, and ranges and speeds are KUKA's. The visuals are only for looks.
  The collision shapes were fitted to enclose the meshes. A cylinder with a sphere at each end is a capsule.
  The last link has a flat shape, so that the flange can come down to a surface.
-->
<robot name="iiwa14">
  <material name="shell"><color rgba="0.78 0.79 0.8 1"/></material>
  <material name="trim"><color rgba="1 0.42 0.04 1"/></material>

  <link name="lbr_link_0">
    <inertial>
      <mass value="5"/>
      <origin xyz="-0.1 0 0.07"/>
      <inertia ixx="0.05" ixy="0" ixz="0" iyy="0.06" iyz="0" izz="0.03"/>
    </inertial>
    <visual><origin xyz="0 0 0.0787"/><geometry><cylinder radius="0.1" length="0.1575"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.007 0 0.0787"/><geometry><cylinder radius="0.144" length="0.1576"/></geometry></collision>
  </link>

  <joint name="lbr_A1" type="revolute">
    <parent link="lbr_link_0"/>
    <child link="lbr_link_1"/>
    <origin xyz="0 0 0.1575" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96706" upper="2.96706" velocity="1.4835" effort="320"/>
  </joint>
  <link name="lbr_link_1">
    <inertial>
      <mass value="5.76"/>
      <origin xyz="0 -0.03 0.12"/>
      <inertia ixx="0.0333" ixy="0" ixz="0" iyy="0.033" iyz="0" izz="0.0123"/>
    </inertial>
    <visual><origin xyz="0.0005 -0.021 0.055" rpy="0 0.5405 -1.547"/><geometry><cylinder radius="0.076" length="0.08164"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.02"/><geometry><sphere radius="0.076"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.001 -0.042 0.09"/><geometry><sphere radius="0.076"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.0285 0.1935" rpy="0 0.7854 1.5708"/><geometry><cylinder radius="0.076" length="0.02687"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.038 0.184"/><geometry><sphere radius="0.076"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.019 0.203"/><geometry><sphere radius="0.076"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.0005 -0.021 0.055" rpy="0 0.5405 -1.547"/><geometry><cylinder radius="0.09" length="0.08164"/></geometry></collision>
    <collision><origin xyz="0 0 0.02"/><geometry><sphere radius="0.09"/></geometry></collision>
    <collision><origin xyz="0.001 -0.042 0.09"/><geometry><sphere radius="0.09"/></geometry></collision>
    <collision><origin xyz="0 -0.0285 0.1935" rpy="0 0.7854 1.5708"/><geometry><cylinder radius="0.089" length="0.02687"/></geometry></collision>
    <collision><origin xyz="0 -0.038 0.184"/><geometry><sphere radius="0.089"/></geometry></collision>
    <collision><origin xyz="0 -0.019 0.203"/><geometry><sphere radius="0.089"/></geometry></collision>
  </link>

  <joint name="lbr_A2" type="revolute">
    <parent link="lbr_link_1"/>
    <child link="lbr_link_2"/>
    <origin xyz="0 0 0.2025" rpy="1.570796326795 0 3.14159265359"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.09440" upper="2.09440" velocity="1.4835" effort="320"/>
  </joint>
  <link name="lbr_link_2">
    <inertial>
      <mass value="6.35"/>
      <origin xyz="0.0003 0.059 0.042"/>
      <inertia ixx="0.0305" ixy="0" ixz="0" iyy="0.011" iyz="0" izz="0.0304"/>
    </inertial>
    <visual><origin xyz="0 0.0025 0.039" rpy="0 0.4124 1.5708"/><geometry><cylinder radius="0.078" length="0.01746"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 -0.001 0.031"/><geometry><sphere radius="0.078"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.006 0.047"/><geometry><sphere radius="0.078"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="-0.001 0.1195 0.0225" rpy="0 2.0051 1.5502"/><geometry><cylinder radius="0.068" length="0.1069"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="-0.002 0.071 0.045"/><geometry><sphere radius="0.068"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.168 0"/><geometry><sphere radius="0.068"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.0025 0.039" rpy="0 0.4124 1.5708"/><geometry><cylinder radius="0.092" length="0.01746"/></geometry></collision>
    <collision><origin xyz="0 -0.001 0.031"/><geometry><sphere radius="0.092"/></geometry></collision>
    <collision><origin xyz="0 0.006 0.047"/><geometry><sphere radius="0.092"/></geometry></collision>
    <collision><origin xyz="-0.001 0.1195 0.0225" rpy="0 2.0051 1.5502"/><geometry><cylinder radius="0.08" length="0.1069"/></geometry></collision>
    <collision><origin xyz="-0.002 0.071 0.045"/><geometry><sphere radius="0.08"/></geometry></collision>
    <collision><origin xyz="0 0.168 0"/><geometry><sphere radius="0.08"/></geometry></collision>
  </link>

  <joint name="lbr_A3" type="revolute">
    <parent link="lbr_link_2"/>
    <child link="lbr_link_3"/>
    <origin xyz="0 0.2045 0" rpy="1.570796326795 0 3.14159265359"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96706" upper="2.96706" velocity="1.7453" effort="176"/>
  </joint>
  <link name="lbr_link_3">
    <inertial>
      <mass value="3.5"/>
      <origin xyz="0 0.03 0.13"/>
      <inertia ixx="0.025" ixy="0" ixz="0" iyy="0.0238" iyz="0" izz="0.0076"/>
    </inertial>
    <visual><origin xyz="0 0.0215 0.0615" rpy="0 0.5573 1.5708"/><geometry><cylinder radius="0.063" length="0.0813"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.027"/><geometry><sphere radius="0.063"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.043 0.096"/><geometry><sphere radius="0.063"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.0005 0.04 0.201" rpy="0 0.3817 -1.4877"/><geometry><cylinder radius="0.065" length="0.03233"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.001 0.046 0.186"/><geometry><sphere radius="0.065"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.034 0.216"/><geometry><sphere radius="0.065"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.0215 0.0615" rpy="0 0.5573 1.5708"/><geometry><cylinder radius="0.074" length="0.0813"/></geometry></collision>
    <collision><origin xyz="0 0 0.027"/><geometry><sphere radius="0.074"/></geometry></collision>
    <collision><origin xyz="0 0.043 0.096"/><geometry><sphere radius="0.074"/></geometry></collision>
    <collision><origin xyz="-0.0005 0.04 0.201" rpy="0 0.3817 -1.4877"/><geometry><cylinder radius="0.077" length="0.03233"/></geometry></collision>
    <collision><origin xyz="-0.001 0.046 0.186"/><geometry><sphere radius="0.077"/></geometry></collision>
    <collision><origin xyz="0 0.034 0.216"/><geometry><sphere radius="0.077"/></geometry></collision>
  </link>

  <joint name="lbr_A4" type="revolute">
    <parent link="lbr_link_3"/>
    <child link="lbr_link_4"/>
    <origin xyz="0 0 0.2155" rpy="1.570796326795 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.09440" upper="2.09440" velocity="1.3090" effort="176"/>
  </joint>
  <link name="lbr_link_4">
    <inertial>
      <mass value="3.5"/>
      <origin xyz="0 0.067 0.034"/>
      <inertia ixx="0.017" ixy="0" ixz="0" iyy="0.006" iyz="0" izz="0.0164"/>
    </inertial>
    <visual><origin xyz="0 0.0075 0.0385" rpy="0 2.5444 -1.5708"/><geometry><cylinder radius="0.063" length="0.03023"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.016 0.051"/><geometry><sphere radius="0.063"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 -0.001 0.026"/><geometry><sphere radius="0.063"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.131 0.0235" rpy="0 2.071 1.5708"/><geometry><cylinder radius="0.06" length="0.09801"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.088 0.047"/><geometry><sphere radius="0.06"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.174 0"/><geometry><sphere radius="0.06"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.0075 0.0385" rpy="0 2.5444 -1.5708"/><geometry><cylinder radius="0.074" length="0.03023"/></geometry></collision>
    <collision><origin xyz="0 0.016 0.051"/><geometry><sphere radius="0.074"/></geometry></collision>
    <collision><origin xyz="0 -0.001 0.026"/><geometry><sphere radius="0.074"/></geometry></collision>
    <collision><origin xyz="0 0.131 0.0235" rpy="0 2.071 1.5708"/><geometry><cylinder radius="0.07" length="0.09801"/></geometry></collision>
    <collision><origin xyz="0 0.088 0.047"/><geometry><sphere radius="0.07"/></geometry></collision>
    <collision><origin xyz="0 0.174 0"/><geometry><sphere radius="0.07"/></geometry></collision>
  </link>

  <joint name="lbr_A5" type="revolute">
    <parent link="lbr_link_4"/>
    <child link="lbr_link_5"/>
    <origin xyz="0 0.1845 0" rpy="1.570796326795 0 3.14159265359"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.96706" upper="2.96706" velocity="2.2689" effort="110"/>
  </joint>
  <link name="lbr_link_5">
    <inertial>
      <mass value="3.5"/>
      <origin xyz="0.0001 0.021 0.076"/>
      <inertia ixx="0.01" ixy="0" ixz="0" iyy="0.0087" iyz="0" izz="0.00449"/>
    </inertial>
    <visual><origin xyz="0 0.02 0.052" rpy="0 2.504 -1.5708"/><geometry><cylinder radius="0.062" length="0.0672"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.04 0.079"/><geometry><sphere radius="0.062"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.025"/><geometry><sphere radius="0.062"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.0685 0.187" rpy="0 3.0556 1.5708"/><geometry><cylinder radius="0.044" length="0.05822"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.066 0.216"/><geometry><sphere radius="0.044"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.071 0.158"/><geometry><sphere radius="0.044"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.02 0.052" rpy="0 2.504 -1.5708"/><geometry><cylinder radius="0.073" length="0.0672"/></geometry></collision>
    <collision><origin xyz="0 0.04 0.079"/><geometry><sphere radius="0.073"/></geometry></collision>
    <collision><origin xyz="0 0 0.025"/><geometry><sphere radius="0.073"/></geometry></collision>
    <collision><origin xyz="0 0.0685 0.187" rpy="0 3.0556 1.5708"/><geometry><cylinder radius="0.052" length="0.05822"/></geometry></collision>
    <collision><origin xyz="0 0.066 0.216"/><geometry><sphere radius="0.052"/></geometry></collision>
    <collision><origin xyz="0 0.071 0.158"/><geometry><sphere radius="0.052"/></geometry></collision>
  </link>

  <joint name="lbr_A6" type="revolute">
    <parent link="lbr_link_5"/>
    <child link="lbr_link_6"/>
    <origin xyz="0 0 0.2155" rpy="1.570796326795 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.09440" upper="2.09440" velocity="2.3562" effort="40"/>
  </joint>
  <link name="lbr_link_6">
    <inertial>
      <mass value="1.8"/>
      <origin xyz="0 0.0006 0.0004"/>
      <inertia ixx="0.0049" ixy="0" ixz="0" iyy="0.0036" iyz="0" izz="0.0047"/>
    </inertial>
    <visual><origin xyz="0 0.003 -0.0015" rpy="0 1.547 1.5708"/><geometry><cylinder radius="0.067" length="0.04201"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 -0.018 -0.002"/><geometry><sphere radius="0.067"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0.024 -0.001"/><geometry><sphere radius="0.067"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.003 -0.0015" rpy="0 1.547 1.5708"/><geometry><cylinder radius="0.079" length="0.04201"/></geometry></collision>
    <collision><origin xyz="0 -0.018 -0.002"/><geometry><sphere radius="0.079"/></geometry></collision>
    <collision><origin xyz="0 0.024 -0.001"/><geometry><sphere radius="0.079"/></geometry></collision>
  </link>

  <joint name="lbr_A7" type="revolute">
    <parent link="lbr_link_6"/>
    <child link="lbr_link_7"/>
    <origin xyz="0 0.081 0" rpy="1.570796326795 0 3.14159265359"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.05433" upper="3.05433" velocity="2.3562" effort="40"/>
  </joint>
  <link name="lbr_link_7">
    <inertial>
      <mass value="1.2"/>
      <origin xyz="0 0 0.02"/>
      <inertia ixx="0.001" ixy="0" ixz="0" iyy="0.001" iyz="0" izz="0.001"/>
    </inertial>
    <visual><origin xyz="0 0 0.0175"/><geometry><cylinder radius="0.045" length="0.0549"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.0175"/><geometry><cylinder radius="0.052" length="0.055"/></geometry></collision>
  </link>

  <joint name="lbr_joint_ee" type="fixed">
    <parent link="lbr_link_7"/>
    <child link="lbr_link_ee"/>
    <origin xyz="0 0 0.045" rpy="0 0 0"/>
  </joint>
  <link name="lbr_link_ee"/>
</robot>
