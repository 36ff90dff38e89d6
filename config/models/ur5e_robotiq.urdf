<?xml version="1.0"?>
<!--
  Universal Robots UR5e with a Robotiq 2F-85 on its 11 mm coupling. The arm is a copy of ur5e.urdf, and a test
  keeps it so. The gripper's kinematics and masses are those of robotiq_description, and its shapes are boxes of
  about its size. The effort limit gives the gripper's greatest force, 235 N.
-->
<robot name="ur5e_robotiq">
  <material name="shell"><color rgba="0.78 0.79 0.8 1"/></material>
  <material name="trim"><color rgba="0.45 0.65 0.82 1"/></material>
  <material name="gripper"><color rgba="0.15 0.15 0.17 1"/></material>

  <link name="base_link"/>

  <joint name="base_link-base_fixed_joint" type="fixed">
    <parent link="base_link"/>
    <child link="base"/>
    <origin xyz="0 0 0" rpy="0 0 3.141592653589793"/>
  </joint>
  <link name="base"/>

  <joint name="base_link-base_link_inertia" type="fixed">
    <parent link="base_link"/>
    <child link="base_link_inertia"/>
    <origin xyz="0 0 0" rpy="0 0 3.141592653589793"/>
  </joint>
  <link name="base_link_inertia">
    <inertial>
      <mass value="4"/>
      <origin xyz="0 0 0"/>
      <inertia ixx="0.004433332" ixy="0" ixz="0" iyy="0.004433332" iyz="0" izz="0.0072"/>
    </inertial>
    <visual><origin xyz="0 0 0.05" rpy="0 0 0"/><geometry><cylinder radius="0.07" length="0.1"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.038"/><geometry><sphere radius="0.086"/></geometry></collision>
  </link>

  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link_inertia"/>
    <child link="shoulder_link"/>
    <origin xyz="0 0 0.1625" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307" upper="6.283185307" velocity="3.141592653589793" effort="150"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <mass value="3.761"/>
      <origin xyz="0 -0.00193 -0.02561"/>
      <inertia ixx="0.0102675" ixy="0" ixz="0" iyy="0.0102675" iyz="0" izz="0.00666"/>
    </inertial>
    <visual><origin xyz="0 0 0.005" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.13"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 -0.035 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.058" length="0.07"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.0085 -0.003" rpy="0 1.1384 -1.5708"/><geometry><cylinder radius="0.084" length="0.0143"/></geometry></collision>
    <collision><origin xyz="0 -0.002 -0.006"/><geometry><sphere radius="0.084"/></geometry></collision>
    <collision><origin xyz="0 -0.015 0"/><geometry><sphere radius="0.084"/></geometry></collision>
  </link>

  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/>
    <child link="upper_arm_link"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307" upper="6.283185307" velocity="3.141592653589793" effort="150"/>
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <mass value="8.058"/>
      <origin xyz="-0.2125 0 0.11336" rpy="0 1.5707963267948966 0"/>
      <inertia ixx="0.1338858" ixy="0" ixz="0" iyy="0.1338858" iyz="0" izz="0.0151074"/>
    </inertial>
    <visual><origin xyz="0 0 0.135" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.13"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="-0.2125 0 0.138" rpy="0 1.5708 3.1416"/><geometry><cylinder radius="0.045" length="0.425"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.425 0 0.135" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.13"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.212 0 0.105" rpy="0 1.6036 -3.1416"/><geometry><cylinder radius="0.071" length="0.4262"/></geometry></collision>
    <collision><origin xyz="0.001 0 0.112"/><geometry><sphere radius="0.071"/></geometry></collision>
    <collision><origin xyz="-0.425 0 0.098"/><geometry><sphere radius="0.071"/></geometry></collision>
    <collision><origin xyz="-0.213 0 0.16" rpy="0 1.5708 3.1416"/><geometry><cylinder radius="0.069" length="0.4140"/></geometry></collision>
    <collision><origin xyz="-0.006 0 0.16"/><geometry><sphere radius="0.069"/></geometry></collision>
    <collision><origin xyz="-0.42 0 0.16"/><geometry><sphere radius="0.069"/></geometry></collision>
    <collision><origin xyz="-0.1615 0.048 0.0975" rpy="0 1.3612 3.1416"/><geometry><cylinder radius="0.015" length="0.2259"/></geometry></collision>
    <collision><origin xyz="-0.051 0.048 0.074"/><geometry><sphere radius="0.015"/></geometry></collision>
    <collision><origin xyz="-0.272 0.048 0.121"/><geometry><sphere radius="0.015"/></geometry></collision>
  </link>

  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/>
    <child link="forearm_link"/>
    <origin xyz="-0.425 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.141592653589793" upper="3.141592653589793" velocity="3.141592653589793" effort="150"/>
  </joint>
  <link name="forearm_link">
    <inertial>
      <mass value="2.846"/>
      <origin xyz="-0.2422 0 0.0265" rpy="0 1.5707963267948966 0"/>
      <inertia ixx="0.03120937" ixy="0" ixz="0" iyy="0.03120937" iyz="0" izz="0.004095"/>
    </inertial>
    <visual><origin xyz="0 0 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.056" length="0.11"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.1961 0 0.007" rpy="0 1.5708 3.1416"/><geometry><cylinder radius="0.037" length="0.3922"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.3922 0 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.04" length="0.13"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="-0.209 0 -0.001" rpy="0 1.5156 0"/><geometry><cylinder radius="0.05" length="0.3626"/></geometry></collision>
    <collision><origin xyz="-0.39 0 -0.011"/><geometry><sphere radius="0.05"/></geometry></collision>
    <collision><origin xyz="-0.028 0 0.009"/><geometry><sphere radius="0.05"/></geometry></collision>
    <collision><origin xyz="-0.1945 0 0.026" rpy="0 1.5047 0"/><geometry><cylinder radius="0.062" length="0.3939"/></geometry></collision>
    <collision><origin xyz="-0.391 0 0.013"/><geometry><sphere radius="0.062"/></geometry></collision>
    <collision><origin xyz="0.002 0 0.039"/><geometry><sphere radius="0.062"/></geometry></collision>
  </link>

  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/>
    <child link="wrist_1_link"/>
    <origin xyz="-0.3922 0 0.1333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307" upper="6.283185307" velocity="3.141592653589793" effort="28"/>
  </joint>
  <link name="wrist_1_link">
    <inertial>
      <mass value="1.37"/>
      <origin xyz="0 -0.01634 -0.0018"/>
      <inertia ixx="0.0025599" ixy="0" ixz="0" iyy="0.0025599" iyz="0" izz="0.0021942"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0275" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.055"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.0025 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.04" length="0.105"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.0115 -0.0245" rpy="0 2.6873 -1.5708"/><geometry><cylinder radius="0.047" length="0.0479"/></geometry></collision>
    <collision><origin xyz="0 0.022 -0.003"/><geometry><sphere radius="0.047"/></geometry></collision>
    <collision><origin xyz="0 0.001 -0.046"/><geometry><sphere radius="0.047"/></geometry></collision>
    <collision><origin xyz="0 -0.0125 -0.0235" rpy="0 0.5071 -1.5708"/><geometry><cylinder radius="0.048" length="0.0515"/></geometry></collision>
    <collision><origin xyz="0 0 -0.046"/><geometry><sphere radius="0.048"/></geometry></collision>
    <collision><origin xyz="0 -0.025 -0.001"/><geometry><sphere radius="0.048"/></geometry></collision>
  </link>

  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/>
    <child link="wrist_2_link"/>
    <origin xyz="0 -0.0997 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307" upper="6.283185307" velocity="3.141592653589793" effort="28"/>
  </joint>
  <link name="wrist_2_link">
    <inertial>
      <mass value="1.3"/>
      <origin xyz="0 0.01634 -0.0018"/>
      <inertia ixx="0.0025599" ixy="0" ixz="0" iyy="0.0025599" iyz="0" izz="0.0021942"/>
    </inertial>
    <visual><origin xyz="0 0 -0.025" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.05"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.04" length="0.11"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.0125 -0.0095" rpy="0 2.184 -1.5708"/><geometry><cylinder radius="0.047" length="0.0330"/></geometry></collision>
    <collision><origin xyz="0 0.026 0"/><geometry><sphere radius="0.047"/></geometry></collision>
    <collision><origin xyz="0 -0.001 -0.019"/><geometry><sphere radius="0.047"/></geometry></collision>
    <collision><origin xyz="0 -0.0125 -0.0105" rpy="0 0.8409 -1.5708"/><geometry><cylinder radius="0.047" length="0.0255"/></geometry></collision>
    <collision><origin xyz="0 -0.003 -0.019"/><geometry><sphere radius="0.047"/></geometry></collision>
    <collision><origin xyz="0 -0.022 -0.002"/><geometry><sphere radius="0.047"/></geometry></collision>
  </link>

  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/>
    <child link="wrist_3_link"/>
    <origin xyz="0 0.0996 0" rpy="1.5707963267948966 3.141592653589793 3.141592653589793"/>
    <axis xyz="0 0 1"/>
    <limit lower="-6.283185307" upper="6.283185307" velocity="3.141592653589793" effort="28"/>
  </joint>
  <link name="wrist_3_link">
    <inertial>
      <mass value="0.365"/>
      <origin xyz="0 0 -0.001159"/>
      <inertia ixx="9.890414e-05" ixy="0" ixz="0" iyy="9.890414e-05" iyz="0" izz="0.0001321172"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0225" rpy="0 0 0"/><geometry><cylinder radius="0.037" length="0.045"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 -0.003 -0.0229"/><geometry><cylinder radius="0.0415" length="0.046"/></geometry></collision>
  </link>

  <joint name="wrist_3-flange" type="fixed">
    <parent link="wrist_3_link"/>
    <child link="flange"/>
    <origin xyz="0 0 0" rpy="0 -1.5707963267948966 -1.5707963267948966"/>
  </joint>
  <link name="flange"/>

  <joint name="flange-tool0" type="fixed">
    <parent link="flange"/>
    <child link="tool0"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 1.5707963267948966"/>
  </joint>
  <link name="tool0"/>

  <joint name="robotiq_85_base_joint" type="fixed">
    <parent link="tool0"/>
    <child link="robotiq_85_base_link"/>
    <origin xyz="0 0 0.011" rpy="0 0 0"/>
  </joint>
  <link name="robotiq_85_base_link">
    <inertial>
      <mass value="0.6632"/>
      <origin xyz="0 0 0.0323"/>
      <inertia ixx="0.0005162" ixy="0" ixz="0" iyy="0.000588" iyz="0" izz="0.0003946"/>
    </inertial>
    <visual><origin xyz="0 0 0.0295"/><geometry><cylinder radius="0.0375" length="0.081"/></geometry><material name="gripper"/></visual>
    <collision><origin xyz="0 0 0.0295"/><geometry><cylinder radius="0.0375" length="0.081"/></geometry></collision>
  </link>

  <joint name="robotiq_85_left_knuckle_joint" type="revolute">
    <parent link="robotiq_85_base_link"/>
    <child link="robotiq_85_left_knuckle_link"/>
    <origin xyz="0.0306011 0 0.0549045" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="0.8" velocity="1.5" effort="25"/>
  </joint>
  <link name="robotiq_85_left_knuckle_link">
    <inertial>
      <mass value="0.01385"/>
      <origin xyz="0.01213 0 -0.0006"/>
      <inertia ixx="3.5e-07" ixy="0" ixz="0" iyy="2.32e-06" iyz="0" izz="2.23e-06"/>
    </inertial>
    <visual><origin xyz="0.01575 0 -0.0019" rpy="0 1.6909 0"/><geometry><box size="0.01 0.016 0.0417284"/></geometry><material name="gripper"/></visual>
  </link>

  <joint name="robotiq_85_left_finger_joint" type="fixed">
    <parent link="robotiq_85_left_knuckle_link"/>
    <child link="robotiq_85_left_finger_link"/>
    <origin xyz="0.0315262 0 -0.00376347" rpy="0 0 0"/>
  </joint>
  <link name="robotiq_85_left_finger_link">
    <inertial>
      <mass value="0.0426"/>
      <origin xyz="0.0035 0 0.0187"/>
      <inertia ixx="1.386e-05" ixy="0" ixz="0" iyy="1.183e-05" iyz="0" izz="5.2e-06"/>
    </inertial>
    <visual><origin xyz="0.0028 0 0.0236" rpy="0 0.1181 0"/><geometry><box size="0.012 0.027 0.059531"/></geometry><material name="gripper"/></visual>
    <collision><origin xyz="0.0028 0 0.0236" rpy="0 0.1181 0"/><geometry><box size="0.012 0.027 0.059531"/></geometry></collision>
  </link>

  <joint name="robotiq_85_left_finger_tip_joint" type="continuous">
    <parent link="robotiq_85_left_finger_link"/>
    <child link="robotiq_85_left_finger_tip_link"/>
    <origin xyz="0.00563134 0 0.0471852" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="-1"/>
  </joint>
  <link name="robotiq_85_left_finger_tip_link">
    <inertial>
      <mass value="0.0427"/>
      <origin xyz="-0.01457 0 0.0165"/>
      <inertia ixx="1.048e-05" ixy="0" ixz="0" iyy="1.198e-05" iyz="0" izz="4.23e-06"/>
    </inertial>
    <visual><origin xyz="-0.00895 0 0.00655" rpy="0 -0.939 0"/><geometry><box size="0.01 0.015 0.0321815"/></geometry><material name="gripper"/></visual>
    <visual><origin xyz="-0.01876 0 0.032"/><geometry><box size="0.013 0.022 0.038"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.01876 0 0.032"/><geometry><box size="0.013 0.022 0.038"/></geometry></collision>
  </link>

  <joint name="robotiq_85_left_inner_knuckle_joint" type="continuous">
    <parent link="robotiq_85_base_link"/>
    <child link="robotiq_85_left_inner_knuckle_link"/>
    <origin xyz="0.0127 0 0.06142" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="1"/>
  </joint>
  <link name="robotiq_85_left_inner_knuckle_link">
    <inertial>
      <mass value="0.0297"/>
      <origin xyz="0.019 0 0.0225"/>
      <inertia ixx="9.57e-06" ixy="0" ixz="0" iyy="8.69e-06" iyz="0" izz="8.19e-06"/>
    </inertial>
    <visual><origin xyz="0.0186 0 0.0217" rpy="0 0.7086 0"/><geometry><box size="0.008 0.035 0.0651612"/></geometry><material name="gripper"/></visual>
  </link>

  <joint name="robotiq_85_right_knuckle_joint" type="revolute">
    <parent link="robotiq_85_base_link"/>
    <child link="robotiq_85_right_knuckle_link"/>
    <origin xyz="-0.0306011 0 0.0549045" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-0.8" upper="0" velocity="1.5" effort="25"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="-1"/>
  </joint>
  <link name="robotiq_85_right_knuckle_link">
    <inertial>
      <mass value="0.01385"/>
      <origin xyz="-0.01213 0 -0.0006"/>
      <inertia ixx="3.5e-07" ixy="0" ixz="0" iyy="2.32e-06" iyz="0" izz="2.23e-06"/>
    </inertial>
    <visual><origin xyz="-0.01575 0 -0.0019" rpy="0 -1.6909 0"/><geometry><box size="0.01 0.016 0.0417284"/></geometry><material name="gripper"/></visual>
  </link>

  <joint name="robotiq_85_right_finger_joint" type="fixed">
    <parent link="robotiq_85_right_knuckle_link"/>
    <child link="robotiq_85_right_finger_link"/>
    <origin xyz="-0.0315262 0 -0.00376347" rpy="0 0 0"/>
  </joint>
  <link name="robotiq_85_right_finger_link">
    <inertial>
      <mass value="0.0426"/>
      <origin xyz="-0.0035 0 0.0187"/>
      <inertia ixx="1.386e-05" ixy="0" ixz="0" iyy="1.183e-05" iyz="0" izz="5.2e-06"/>
    </inertial>
    <visual><origin xyz="-0.0028 0 0.0236" rpy="0 -0.1181 0"/><geometry><box size="0.012 0.027 0.059531"/></geometry><material name="gripper"/></visual>
    <collision><origin xyz="-0.0028 0 0.0236" rpy="0 -0.1181 0"/><geometry><box size="0.012 0.027 0.059531"/></geometry></collision>
  </link>

  <joint name="robotiq_85_right_finger_tip_joint" type="continuous">
    <parent link="robotiq_85_right_finger_link"/>
    <child link="robotiq_85_right_finger_tip_link"/>
    <origin xyz="-0.00563134 0 0.0471852" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="1"/>
  </joint>
  <link name="robotiq_85_right_finger_tip_link">
    <inertial>
      <mass value="0.0427"/>
      <origin xyz="0.01457 0 0.0165"/>
      <inertia ixx="1.048e-05" ixy="0" ixz="0" iyy="1.198e-05" iyz="0" izz="4.23e-06"/>
    </inertial>
    <visual><origin xyz="0.00895 0 0.00655" rpy="0 0.939 0"/><geometry><box size="0.01 0.015 0.0321815"/></geometry><material name="gripper"/></visual>
    <visual><origin xyz="0.01876 0 0.032"/><geometry><box size="0.013 0.022 0.038"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.01876 0 0.032"/><geometry><box size="0.013 0.022 0.038"/></geometry></collision>
  </link>

  <joint name="robotiq_85_right_inner_knuckle_joint" type="continuous">
    <parent link="robotiq_85_base_link"/>
    <child link="robotiq_85_right_inner_knuckle_link"/>
    <origin xyz="-0.0127 0 0.06142" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <mimic joint="robotiq_85_left_knuckle_joint" multiplier="-1"/>
  </joint>
  <link name="robotiq_85_right_inner_knuckle_link">
    <inertial>
      <mass value="0.0297"/>
      <origin xyz="-0.019 0 0.0225"/>
      <inertia ixx="9.57e-06" ixy="0" ixz="0" iyy="8.69e-06" iyz="0" izz="8.19e-06"/>
    </inertial>
    <visual><origin xyz="-0.0186 0 0.0217" rpy="0 -0.7086 0"/><geometry><box size="0.008 0.035 0.0651612"/></geometry><material name="gripper"/></visual>
  </link>
</robot>
