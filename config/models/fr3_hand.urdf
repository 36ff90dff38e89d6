<?xml version="1.0"?>
<!--
  Franka FR3 with the Franka Hand. The arm is a copy of fr3.urdf, and a test keeps it so. The hand's kinematics,
  masses and fingertips are Franka Robotics' published figures (franka_description). The effort limit of the
  fingers is twice the hand's continuous grasping force, since one motor drives both.
-->
<robot name="fr3_hand">
  <material name="shell"><color rgba="0.93 0.93 0.93 1"/></material>
  <material name="trim"><color rgba="0.16 0.16 0.18 1"/></material>

  <link name="base"/>

  <joint name="fr3_base_joint" type="fixed">
    <parent link="base"/>
    <child link="fr3_link0"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="fr3_link0">
    <inertial>
      <mass value="2.3966"/>
      <origin xyz="-0.0172 0.0004 0.0745"/>
      <inertia ixx="0.009" ixy="0" ixz="0.002" iyy="0.0115" iyz="0" izz="0.0085"/>
    </inertial>
    <visual><origin xyz="-0.02 0 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.105" length="0.04"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.09" rpy="0 0 0"/><geometry><cylinder radius="0.075" length="0.1"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.063 0.006 0.06" rpy="0 2.3215 2.5967"/><geometry><cylinder radius="0.066" length="0.1055"/></geometry></collision>
    <collision><origin xyz="-0.03 -0.014 0.096"/><geometry><sphere radius="0.066"/></geometry></collision>
    <collision><origin xyz="-0.096 0.026 0.024"/><geometry><sphere radius="0.066"/></geometry></collision>
    <collision><origin xyz="-0.0595 -0.0445 0.0305" rpy="0 1.459 -0.289"/><geometry><cylinder radius="0.058" length="0.1165"/></geometry></collision>
    <collision><origin xyz="-0.115 -0.028 0.024"/><geometry><sphere radius="0.058"/></geometry></collision>
    <collision><origin xyz="-0.004 -0.061 0.037"/><geometry><sphere radius="0.058"/></geometry></collision>
    <collision><origin xyz="-0.0065 0.02 0.0685" rpy="0 0.6724 -1.04"/><geometry><cylinder radius="0.073" length="0.0856"/></geometry></collision>
    <collision><origin xyz="-0.02 0.043 0.035"/><geometry><sphere radius="0.073"/></geometry></collision>
    <collision><origin xyz="0.007 -0.003 0.102"/><geometry><sphere radius="0.073"/></geometry></collision>
    <collision><origin xyz="0.01 0.01 0.065" rpy="0 0.4716 2.583"/><geometry><cylinder radius="0.068" length="0.0831"/></geometry></collision>
    <collision><origin xyz="0.026 0 0.028"/><geometry><sphere radius="0.068"/></geometry></collision>
    <collision><origin xyz="-0.006 0.02 0.102"/><geometry><sphere radius="0.068"/></geometry></collision>
  </link>

  <joint name="fr3_joint1" type="revolute">
    <parent link="fr3_link0"/>
    <child link="fr3_link1"/>
    <origin xyz="0 0 0.333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.7437" upper="2.7437" velocity="2.62" effort="87"/>
    <dynamics damping="0.21" friction="1.137"/>
  </joint>
  <link name="fr3_link1">
    <inertial>
      <mass value="2.927465345"/>
      <origin xyz="4.128e-07 -0.0181251324 -0.038603597"/>
      <inertia ixx="0.02392732" ixy="1.33179e-05" ixz="-0.0001140477" iyy="0.02248216" iyz="-0.001995032" izz="0.006350098"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1865" rpy="0 0 0"/><geometry><cylinder radius="0.064" length="0.013"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 -0.09" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.18"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.0425 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.062" length="0.085"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.0885 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.05" length="0.007"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.0145 -0.0805" rpy="0 0.1857 -1.5708"/><geometry><cylinder radius="0.064" length="0.1679"/></geometry></collision>
    <collision><origin xyz="0 0.001 -0.163"/><geometry><sphere radius="0.064"/></geometry></collision>
    <collision><origin xyz="0 -0.03 0.002"/><geometry><sphere radius="0.064"/></geometry></collision>
    <collision><origin xyz="0 -0.042 -0.0835" rpy="0 2.7345 1.5708"/><geometry><cylinder radius="0.059" length="0.1819"/></geometry></collision>
    <collision><origin xyz="0 -0.078 0"/><geometry><sphere radius="0.059"/></geometry></collision>
    <collision><origin xyz="0 -0.006 -0.167"/><geometry><sphere radius="0.059"/></geometry></collision>
  </link>

  <joint name="fr3_joint2" type="revolute">
    <parent link="fr3_link1"/>
    <child link="fr3_link2"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.7837" upper="1.7837" velocity="2.62" effort="87"/>
    <dynamics damping="0.21" friction="1.137"/>
  </joint>
  <link name="fr3_link2">
    <inertial>
      <mass value="2.935537034"/>
      <origin xyz="0.0031828864 -0.0743221644 0.0088146084"/>
      <inertia ixx="0.04193895" ixy="0.0002025733" ixz="0.004077784" iyy="0.02514515" iyz="-0.004225216" izz="0.06170214"/>
    </inertial>
    <visual><origin xyz="0 0 0.0445" rpy="0 0 0"/><geometry><cylinder radius="0.062" length="0.081"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.0885" rpy="0 0 0"/><geometry><cylinder radius="0.05" length="0.007"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 -0.095 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.057" length="0.19"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 -0.195 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.059" length="0.01"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.0805 0.0155" rpy="0 1.3894 1.5708"/><geometry><cylinder radius="0.064" length="0.1718"/></geometry></collision>
    <collision><origin xyz="0 -0.165 0"/><geometry><sphere radius="0.064"/></geometry></collision>
    <collision><origin xyz="0 0.004 0.031"/><geometry><sphere radius="0.064"/></geometry></collision>
    <collision><origin xyz="0 -0.083 0.042" rpy="0 1.9901 -1.5708"/><geometry><cylinder radius="0.059" length="0.1817"/></geometry></collision>
    <collision><origin xyz="0 0 0.079"/><geometry><sphere radius="0.059"/></geometry></collision>
    <collision><origin xyz="0 -0.166 0.005"/><geometry><sphere radius="0.059"/></geometry></collision>
  </link>

  <joint name="fr3_joint3" type="revolute">
    <parent link="fr3_link2"/>
    <child link="fr3_link3"/>
    <origin xyz="0 -0.316 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9007" upper="2.9007" velocity="2.62" effort="87"/>
    <dynamics damping="0.21" friction="1.137"/>
  </joint>
  <link name="fr3_link3">
    <inertial>
      <mass value="2.24490137"/>
      <origin xyz="0.0407015686 -0.0048200565 -0.0289730823"/>
      <inertia ixx="0.02410143" ixy="0.002404695" ixz="-0.002856269" iyy="0.01974053" iyz="-0.002104213" izz="0.01904449"/>
    </inertial>
    <visual><origin xyz="0 0 -0.083" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.066"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.05"/><geometry><sphere radius="0.055"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.0412 0 -0.025" rpy="0 1.0259 0"/><geometry><cylinder radius="0.05" length="0.09647"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.0825 0.039 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.056" length="0.072"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.0825 0.0785 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.045" length="0.007"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0.048 0.016 -0.033" rpy="0 0.8674 0.4522"/><geometry><cylinder radius="0.067" length="0.1020"/></geometry></collision>
    <collision><origin xyz="0.013 -0.001 -0.066"/><geometry><sphere radius="0.067"/></geometry></collision>
    <collision><origin xyz="0.083 0.033 0"/><geometry><sphere radius="0.067"/></geometry></collision>
    <collision><origin xyz="0.0415 0.0255 -0.0465" rpy="0 0.8086 0.551"/><geometry><cylinder radius="0.066" length="0.1347"/></geometry></collision>
    <collision><origin xyz="0 0 -0.093"/><geometry><sphere radius="0.066"/></geometry></collision>
    <collision><origin xyz="0.083 0.051 0"/><geometry><sphere radius="0.066"/></geometry></collision>
  </link>

  <joint name="fr3_joint4" type="revolute">
    <parent link="fr3_link3"/>
    <child link="fr3_link4"/>
    <origin xyz="0.0825 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0421" upper="-0.1518" velocity="2.62" effort="87"/>
    <dynamics damping="0.21" friction="1.137"/>
  </joint>
  <link name="fr3_link4">
    <inertial>
      <mass value="2.615595579"/>
      <origin xyz="-0.0459100965 0.063049296 -0.0085187868"/>
      <inertia ixx="0.03452998" ixy="0.01322552" ixz="0.01015143" iyy="0.02888162" iyz="-0.0009762834" izz="0.04125471"/>
    </inertial>
    <visual><origin xyz="0 0 0.0375" rpy="0 0 0"/><geometry><cylinder radius="0.056" length="0.075"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.0785" rpy="0 0 0"/><geometry><cylinder radius="0.045" length="0.007"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="-0.0412 0.03 0" rpy="0 1.5708 2.5128"/><geometry><cylinder radius="0.05" length="0.102"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.0825 0.06 0"/><geometry><sphere radius="0.054"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="-0.0825 0.0925 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.054" length="0.065"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.042 0.047 0.026" rpy="0 1.9658 2.2881"/><geometry><cylinder radius="0.066" length="0.1351"/></geometry></collision>
    <collision><origin xyz="-0.001 0 0.052"/><geometry><sphere radius="0.066"/></geometry></collision>
    <collision><origin xyz="-0.083 0.094 0"/><geometry><sphere radius="0.066"/></geometry></collision>
    <collision><origin xyz="-0.035 0.034 0.0155" rpy="0 1.8913 2.3865"/><geometry><cylinder radius="0.069" length="0.0984"/></geometry></collision>
    <collision><origin xyz="-0.001 0.002 0.031"/><geometry><sphere radius="0.069"/></geometry></collision>
    <collision><origin xyz="-0.069 0.066 0"/><geometry><sphere radius="0.069"/></geometry></collision>
  </link>

  <joint name="fr3_joint5" type="revolute">
    <parent link="fr3_link4"/>
    <child link="fr3_link5"/>
    <origin xyz="-0.0825 0.384 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.8065" upper="2.8065" velocity="5.26" effort="12"/>
    <dynamics damping="0.21" friction="0.763"/>
  </joint>
  <link name="fr3_link5">
    <inertial>
      <mass value="2.327120759"/>
      <origin xyz="-0.0016039605 0.0292536262 -0.097296599"/>
      <inertia ixx="0.05161028" ixy="-0.005715173" ixz="-0.003567317" iyy="0.0478773" iyz="0.01067399" izz="0.01642363"/>
    </inertial>
    <visual><origin xyz="0 0 -0.254" rpy="0 0 0"/><geometry><cylinder radius="0.056" length="0.01"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 -0.2195" rpy="0 0 0"/><geometry><cylinder radius="0.052" length="0.059"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 -0.19"/><geometry><sphere radius="0.052"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.035 -0.095" rpy="0 0.2573 1.5708"/><geometry><cylinder radius="0.032" length="0.1965"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.0625 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.047" length="0.065"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0.0975 0" rpy="0 1.5708 1.5708"/><geometry><cylinder radius="0.037" length="0.005"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.0485 -0.076" rpy="0 2.9236 -1.5708"/><geometry><cylinder radius="0.07" length="0.1618"/></geometry></collision>
    <collision><origin xyz="0 0.066 0.003"/><geometry><sphere radius="0.07"/></geometry></collision>
    <collision><origin xyz="0 0.031 -0.155"/><geometry><sphere radius="0.07"/></geometry></collision>
    <collision><origin xyz="-0.001 0.0175 -0.1955" rpy="0 2.6345 -1.5708"/><geometry><cylinder radius="0.067" length="0.0721"/></geometry></collision>
    <collision><origin xyz="-0.001 0.035 -0.164"/><geometry><sphere radius="0.067"/></geometry></collision>
    <collision><origin xyz="-0.001 0 -0.227"/><geometry><sphere radius="0.067"/></geometry></collision>
  </link>

  <joint name="fr3_joint6" type="revolute">
    <parent link="fr3_link5"/>
    <child link="fr3_link6"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="0.5445" upper="4.5169" velocity="4.18" effort="12"/>
    <dynamics damping="0.21" friction="0.44"/>
  </joint>
  <link name="fr3_link6">
    <inertial>
      <mass value="1.817037652"/>
      <origin xyz="0.0597131221 -0.0410294666 -0.0101692726"/>
      <inertia ixx="0.005412334" ixy="0.006193456" ixz="0.001421929" iyy="0.01405833" iyz="-0.001314075" izz="0.01608082"/>
    </inertial>
    <visual><origin xyz="0 0 0.006" rpy="0 0 0"/><geometry><cylinder radius="0.046" length="0.068"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.044 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.036" length="0.088"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0.088 0.0025 0" rpy="0 1.5708 -1.5708"/><geometry><cylinder radius="0.044" length="0.105"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.0445 -0.008 0.0035" rpy="0 1.4725 2.9205"/><geometry><cylinder radius="0.057" length="0.0917"/></geometry></collision>
    <collision><origin xyz="0.089 -0.018 -0.001"/><geometry><sphere radius="0.057"/></geometry></collision>
    <collision><origin xyz="0 0.002 0.008"/><geometry><sphere radius="0.057"/></geometry></collision>
    <collision><origin xyz="0.055 0.024 0.0015" rpy="0 1.4864 -2.7234"/><geometry><cylinder radius="0.055" length="0.0593"/></geometry></collision>
    <collision><origin xyz="0.082 0.036 -0.001"/><geometry><sphere radius="0.055"/></geometry></collision>
    <collision><origin xyz="0.028 0.012 0.004"/><geometry><sphere radius="0.055"/></geometry></collision>
  </link>

  <joint name="fr3_joint7" type="revolute">
    <parent link="fr3_link6"/>
    <child link="fr3_link7"/>
    <origin xyz="0.088 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0159" upper="3.0159" velocity="5.26" effort="12"/>
    <dynamics damping="0.21" friction="0.248"/>
  </joint>
  <link name="fr3_link7">
    <inertial>
      <mass value="0.6271432862"/>
      <origin xyz="0.0045225817 0.0086261921 -0.0161633251"/>
      <inertia ixx="0.0002109239" ixy="-2.433299e-05" ixz="4.56448e-05" iyy="0.0001771857" iyz="8.74407e-05" izz="5.993191e-05"/>
    </inertial>
    <visual><origin xyz="0 0 0.072" rpy="0 0 0"/><geometry><cylinder radius="0.044" length="0.04"/></geometry><material name="trim"/></visual>
    <visual><origin xyz="0 0 0.0995" rpy="0 0 0"/><geometry><cylinder radius="0.0315" length="0.015"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0.0785"/><geometry><cylinder radius="0.046" length="0.057"/></geometry></collision>
    <collision><origin xyz="0.0113 0.0113 0.075" rpy="0 0 0.7854"/><geometry><box size="0.146 0.088 0.05"/></geometry></collision>
  </link>

  <joint name="fr3_joint8" type="fixed">
    <parent link="fr3_link7"/>
    <child link="fr3_link8"/>
    <origin xyz="0 0 0.107" rpy="0 0 0"/>
  </joint>
  <link name="fr3_link8"/>

  <joint name="fr3_hand_joint" type="fixed">
    <parent link="fr3_link8"/>
    <child link="fr3_hand"/>
    <origin xyz="0 0 0" rpy="0 0 -0.7853981633974483"/>
  </joint>
  <link name="fr3_hand">
    <inertial>
      <mass value="0.6544"/>
      <origin xyz="0 0.0119 0.0207"/>
      <inertia ixx="0.00186" ixy="0" ixz="0" iyy="0.0003" iyz="0" izz="0.00174"/>
    </inertial>
    <visual><origin xyz="0 0 0.036"/><geometry><box size="0.05 0.2 0.058"/></geometry><material name="shell"/></visual>
    <visual><origin xyz="0 0 0.004"/><geometry><cylinder radius="0.0315" length="0.008"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 -0.002 0.033"/><geometry><box size="0.064 0.206 0.066"/></geometry></collision>
  </link>

  <joint name="fr3_hand_tcp_joint" type="fixed">
    <parent link="fr3_hand"/>
    <child link="fr3_hand_tcp"/>
    <origin xyz="0 0 0.1034" rpy="0 0 0"/>
  </joint>
  <link name="fr3_hand_tcp"/>

  <joint name="fr3_finger_joint1" type="prismatic">
    <parent link="fr3_hand"/>
    <child link="fr3_leftfinger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" velocity="0.2" effort="140"/>
    <dynamics damping="0.3"/>
  </joint>
  <link name="fr3_leftfinger">
    <inertial>
      <mass value="0.0291"/>
      <origin xyz="0 0.0153 0.022"/>
      <inertia ixx="8.49e-06" ixy="0" ixz="0" iyy="8.53e-06" iyz="0" izz="1.77e-06"/>
    </inertial>
    <visual><origin xyz="0 0.0155 0.018"/><geometry><box size="0.022 0.021 0.036"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.0155 0.018"/><geometry><box size="0.022 0.021 0.036"/></geometry></collision>
    <visual><origin xyz="0 0.0076 0.04525"/><geometry><box size="0.0175 0.0152 0.0185"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.0076 0.04525"/><geometry><box size="0.0175 0.0152 0.0185"/></geometry></collision>
  </link>

  <joint name="fr3_finger_joint2" type="prismatic">
    <parent link="fr3_hand"/>
    <child link="fr3_rightfinger"/>
    <origin xyz="0 0 0.0584" rpy="0 0 3.141592653589793"/>
    <axis xyz="0 1 0"/>
    <limit lower="0" upper="0.04" velocity="0.2" effort="140"/>
    <dynamics damping="0.3"/>
    <mimic joint="fr3_finger_joint1"/>
  </joint>
  <link name="fr3_rightfinger">
    <inertial>
      <mass value="0.0291"/>
      <origin xyz="0 0.0153 0.022"/>
      <inertia ixx="8.49e-06" ixy="0" ixz="0" iyy="8.53e-06" iyz="0" izz="1.77e-06"/>
    </inertial>
    <visual><origin xyz="0 0.0155 0.018"/><geometry><box size="0.022 0.021 0.036"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0.0155 0.018"/><geometry><box size="0.022 0.021 0.036"/></geometry></collision>
    <visual><origin xyz="0 0.0076 0.04525"/><geometry><box size="0.0175 0.0152 0.0185"/></geometry><material name="trim"/></visual>
    <collision><origin xyz="0 0.0076 0.04525"/><geometry><box size="0.0175 0.0152 0.0185"/></geometry></collision>
  </link>
</robot>
