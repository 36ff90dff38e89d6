<?xml version="1.0"?>
<!--
  Kinova Gen3 with 7 joints and no gripper, from the figures in ros2_kortex. Joints 2, 4 and 6 have the
  tighter of the two sets of limits published there. The visuals are only for looks.
  The collision shapes were fitted to enclose the vendor's collision meshes. A cylinder with a sphere at
  each end is a capsule. The last link has flat shapes, so that the flange can come down to a surface.
-->
<robot name="gen3">
  <material name="shell"><color rgba="0.93 0.93 0.93 1"/></material>
  <material name="trim"><color rgba="0.16 0.16 0.18 1"/></material>

  <link name="base_link">
    <inertial>
      <mass value="1.697"/>
      <origin xyz="-0.000648 -0.000166 0.084487"/>
      <inertia ixx="0.004622" ixy="9e-06" ixz="6e-05" iyy="0.004495" iyz="9e-06" izz="0.002079"/>
    </inertial>
    <visual><origin xyz="0 0 0.078" rpy="0 0 0"/><geometry><cylinder radius="0.046" length="0.156"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.0025 0 0.0805" rpy="0 0.0387 0"/><geometry><cylinder radius="0.054" length="0.1291"/></geometry></collision>
    <collision><origin xyz="-0.005 0 0.016"/><geometry><sphere radius="0.054"/></geometry></collision>
    <collision><origin xyz="0 0 0.145"/><geometry><sphere radius="0.054"/></geometry></collision>
  </link>

  <joint name="joint_1" type="continuous">
    <parent link="base_link"/>
    <child link="shoulder_link"/>
    <origin xyz="0 0 0.15643" rpy="3.1416 0 0"/>
    <axis xyz="0 0 1"/>
    <limit velocity="1.3963" effort="39"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <mass value="1.3773"/>
      <origin xyz="-2.3e-05 -0.010364 -0.07336"/>
      <inertia ixx="0.00457" ixy="1e-06" ixz="2e-06" iyy="0.004831" iyz="0.000448" izz="0.001409"/>
    </inertial>
    <visual><origin xyz="0 0 -0.064" rpy="0 3.1416 0"/><geometry><cylinder radius="0.046" length="0.128"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.128"/><geometry><sphere radius="0.046"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.048" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.004 -0.0805" rpy="0 3.0593 -1.5708"/><geometry><cylinder radius="0.054" length="0.0973"/></geometry></collision>
    <collision><origin xyz="0 0 -0.032"/><geometry><sphere radius="0.054"/></geometry></collision>
    <collision><origin xyz="0 -0.008 -0.129"/><geometry><sphere radius="0.054"/></geometry></collision>
  </link>

  <joint name="joint_2" type="revolute">
    <parent link="shoulder_link"/>
    <child link="half_arm_1_link"/>
    <origin xyz="0 0.005375 -0.12838" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.24" upper="2.24" velocity="1.3963" effort="39"/>
  </joint>
  <link name="half_arm_1_link">
    <inertial>
      <mass value="1.1636"/>
      <origin xyz="-4.4e-05 -0.09958 -0.013278"/>
      <inertia ixx="0.011088" ixy="5e-06" ixz="0" iyy="0.001072" iyz="-0.000691" izz="0.011255"/>
    </inertial>
    <visual><origin xyz="0 -0.105 -0.003" rpy="0 1.5994 -1.5708"/><geometry><cylinder radius="0.044" length="0.2101"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.21 -0.006"/><geometry><sphere radius="0.044"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.046" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.1045 -0.014" rpy="0 1.6465 1.5708"/><geometry><cylinder radius="0.049" length="0.2116"/></geometry></collision>
    <collision><origin xyz="0 -0.21 -0.006"/><geometry><sphere radius="0.049"/></geometry></collision>
    <collision><origin xyz="0 0.001 -0.022"/><geometry><sphere radius="0.049"/></geometry></collision>
  </link>

  <joint name="joint_3" type="continuous">
    <parent link="half_arm_1_link"/>
    <child link="half_arm_2_link"/>
    <origin xyz="0 -0.21038 -0.006375" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit velocity="1.3963" effort="39"/>
  </joint>
  <link name="half_arm_2_link">
    <inertial>
      <mass value="1.1636"/>
      <origin xyz="-4.4e-05 -0.006641 -0.117892"/>
      <inertia ixx="0.010932" ixy="0" ixz="-7e-06" iyy="0.011127" iyz="0.000606" izz="0.001043"/>
    </inertial>
    <visual><origin xyz="0 0.003 -0.105" rpy="0 3.113 1.5708"/><geometry><cylinder radius="0.044" length="0.2101"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.006 -0.21"/><geometry><sphere radius="0.044"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.046" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.0025 -0.122" rpy="0 3.1147 -1.5708"/><geometry><cylinder radius="0.053" length="0.1861"/></geometry></collision>
    <collision><origin xyz="0 0 -0.029"/><geometry><sphere radius="0.053"/></geometry></collision>
    <collision><origin xyz="0 -0.005 -0.215"/><geometry><sphere radius="0.053"/></geometry></collision>
  </link>

  <joint name="joint_4" type="revolute">
    <parent link="half_arm_2_link"/>
    <child link="forearm_link"/>
    <origin xyz="0 0.006375 -0.21038" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.57" upper="2.57" velocity="1.3963" effort="39"/>
  </joint>
  <link name="forearm_link">
    <inertial>
      <mass value="0.9302"/>
      <origin xyz="-1.8e-05 -0.075478 -0.015006"/>
      <inertia ixx="0.008147" ixy="-1e-06" ixz="0" iyy="0.000631" iyz="-0.0005" izz="0.008316"/>
    </inertial>
    <visual><origin xyz="0 -0.104 -0.003" rpy="0 1.5996 -1.5708"/><geometry><cylinder radius="0.04" length="0.2081"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.208 -0.006"/><geometry><sphere radius="0.04"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.042" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.0935 -0.0135" rpy="0 1.5035 -1.5708"/><geometry><cylinder radius="0.048" length="0.1934"/></geometry></collision>
    <collision><origin xyz="0 0.003 -0.02"/><geometry><sphere radius="0.048"/></geometry></collision>
    <collision><origin xyz="0 -0.19 -0.007"/><geometry><sphere radius="0.048"/></geometry></collision>
  </link>

  <joint name="joint_5" type="continuous">
    <parent link="forearm_link"/>
    <child link="spherical_wrist_1_link"/>
    <origin xyz="0 -0.20843 -0.006375" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit velocity="1.2218" effort="9"/>
  </joint>
  <link name="spherical_wrist_1_link">
    <inertial>
      <mass value="0.6781"/>
      <origin xyz="1e-06 -0.009432 -0.063883"/>
      <inertia ixx="0.001596" ixy="0" ixz="0" iyy="0.001607" iyz="0.000256" izz="0.000399"/>
    </inertial>
    <visual><origin xyz="0 0 -0.053" rpy="0 3.1416 0"/><geometry><cylinder radius="0.036" length="0.106"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.106"/><geometry><sphere radius="0.036"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.0065 -0.0675" rpy="0 2.9743 -1.5708"/><geometry><cylinder radius="0.044" length="0.0781"/></geometry></collision>
    <collision><origin xyz="0 0 -0.029"/><geometry><sphere radius="0.044"/></geometry></collision>
    <collision><origin xyz="0 -0.013 -0.106"/><geometry><sphere radius="0.044"/></geometry></collision>
  </link>

  <joint name="joint_6" type="revolute">
    <parent link="spherical_wrist_1_link"/>
    <child link="spherical_wrist_2_link"/>
    <origin xyz="0 0.00017505 -0.10593" rpy="1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.09" upper="2.09" velocity="1.2218" effort="9"/>
  </joint>
  <link name="spherical_wrist_2_link">
    <inertial>
      <mass value="0.6781"/>
      <origin xyz="1e-06 -0.045483 -0.00965"/>
      <inertia ixx="0.001641" ixy="0" ixz="0" iyy="0.00041" iyz="-0.000278" izz="0.001641"/>
    </inertial>
    <visual><origin xyz="0 -0.053 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.036" length="0.106"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.106 0"/><geometry><sphere radius="0.036"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.012"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.051 -0.01" rpy="0 1.7682 1.5708"/><geometry><cylinder radius="0.04" length="0.1020"/></geometry></collision>
    <collision><origin xyz="0 -0.101 0"/><geometry><sphere radius="0.04"/></geometry></collision>
    <collision><origin xyz="0 -0.001 -0.02"/><geometry><sphere radius="0.04"/></geometry></collision>
  </link>

  <joint name="joint_7" type="continuous">
    <parent link="spherical_wrist_2_link"/>
    <child link="bracelet_link"/>
    <origin xyz="0 -0.10593 -0.00017505" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
    <limit velocity="1.2218" effort="9"/>
  </joint>
  <link name="bracelet_link">
    <inertial>
      <mass value="0.364"/>
      <origin xyz="-9.3e-05 0.000132 -0.022905"/>
      <inertia ixx="0.000214" ixy="0" ixz="1e-06" iyy="0.000223" iyz="-2e-06" izz="0.00024"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0308" rpy="0 3.1416 0"/><geometry><cylinder radius="0.038" length="0.0615"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0 -0.033"/><geometry><cylinder radius="0.038" length="0.063"/></geometry></collision>
    <collision><origin xyz="0 -0.0375 -0.052"/><geometry><box size="0.092 0.075 0.025"/></geometry></collision>
  </link>

  <joint name="end_effector" type="fixed">
    <parent link="bracelet_link"/>
    <child link="end_effector_link"/>
    <origin xyz="0 0 -0.061525" rpy="3.141592653589793 0 0"/>
  </joint>
  <link name="end_effector_link"/>
</robot>
