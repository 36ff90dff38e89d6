# Franka FR3 with the Franka Hand, for policies that were trained on DROID, such as openpi's pi05_droid.
# Extend it with policy.server and policy.prompt, and with the topics of your cameras.
extends: fr3_hand
home: {fr3_joint2: -0.6283, fr3_joint4: -2.5133, fr3_joint6: 1.885, fr3_joint7: 0}

rates: {goal: 15}

# An action is a step from the measured position, so the gains set the speed. These are DROID's own, from Polymetis:
# a spring on each joint and one on the tool. Under the FR3's usual gains the arm would go twice as far.
controllers:
  arm:
    feedforward: false
    params:
      kp: [40, 30, 50, 25, 35, 25, 10]
      kd: [4, 6, 5, 5, 3, 2, 1]
  tool:
    type: BASIC_OSC_PD
    add: true
    init: {baseLinkName: fr3_link0, eeLinkName: fr3_hand_tcp}
    params: {kp_p: 400, kd_p: 37, kp_r: 15, kd_r: 2, max_translation_error: 0.1, max_rotation_error: 0.5}

limits: {goal_error: {fr3_joint*: 0.05}, goal_distance: 0.015, goal_angle: 0.08}  # friction stops so soft an arm short

actions:
  interpolation: hold
  parts:
    # DROID calls this a joint velocity. It is a step from the measured position.
    arm: {type: relative_joint_position, group: arm, input_min: -1, input_max: 1, scale: 0.2}
    # 0 is open and 1 is closed, and all that counts is the side of 0.5.
    gripper: {type: gripper, input_min: 0, input_max: 1, offset: -0.5, step: 1}

sensors:
  exterior:
    type: SENSOR_CAMERA
    pose: {translation: [0.05, 0.57, 0.66]}
    params: {image_width: 320, image_height: 180, fov_vertical_deg: 70, look_at: [0.45, 0, 0.1]}
  wrist:
    type: SENSOR_CAMERA
    link: fr3_hand_tcp
    pose: {translation: [0.07, 0, -0.09]}
    params:
      image_width: 320
      image_height: 180
      fov_vertical_deg: 60
      forward_axis: [-0.35, 0, 1]
      up_axis_local: [1, 0, 0]

sim: {camera_rate: 15}

policy:
  open_loop_horizon: 8
  observations:
    observation/exterior_image_1_left: {source: image, camera: exterior, width: 224, height: 224}
    observation/wrist_image_left: {source: image, camera: wrist, width: 224, height: 224}
    observation/joint_position: {source: joint_position, group: arm, offset: 0}
    observation/gripper_position: {source: gripper_opening, offset: 1, scale: -1}
