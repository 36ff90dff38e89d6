# Franka FR3: pose goals, with a spring on the flange. Joint goals work too.
extends: fr3

controllers:
  arm:
    type: BASIC_OSC_PD
    init: {baseLinkName: fr3_link0, eeLinkName: fr3_link8}
    params:
      kp_p: 2000
      kd_p: 120
      kp_r: 150
      kd_r: 6
      max_translation_error: 0.05
      max_rotation_error: 0.15
  # Seven joints and a six-dimensional goal would leave the elbow free.
  posture:
    type: NULLSPACE_POSTURE
    add: true
    params: {kp: 250, kd: 10, damping: 1}

limits:
  tracking_distance: 0.08
  tracking_angle: 0.3
