# As a user of 0.1.0 stored it. It must load in every later release: add new files, and never edit this one.
extends: fr3
prefix: left_
rates: {goal: 20, control: 250}
delay: 4e-3
state: {timeout: 0.04, velocity_from: speed}
tool: {link: fr3_link8, offset: {translation: [0, 0, 0.1]}}
drivers:
  superdex_arm: {cmd_timeout: 0.08}
controllers:
  arm:
    params: {kp: {fr3_joint1: 500}, saturation: 80}
  coriolis: {type: CORIOLIS_COMPENSATION, add: true}
actuators:
  motor: {type: DC_MOTOR, joint: fr3_joint1, where: command, params: {stall_effort: 87, no_load_velocity: 3}}
sensors:
  speed: {type: VELOCITY_ESTIMATOR, params: {cutoff: 60}}
  wrist: {type: WRIST_WRENCH, link: fr3_link8, topic: wrench}
reference: {velocity: 0.5, linear_velocity: 0.2}
limits:
  effort: {"fr3_joint[1-4]": 60}
  workspace: {min: [0, -0.5, 0.1], max: [0.8, 0.5, 0.9]}
actions:
  interpolation: linear
  ramp_ratio: 0.5
  parts:
    arm: {type: relative_joint_position, scale: 0.02, input_min: -1, input_max: 1}
sim:
  seed: 3
  randomize: {friction: [0.8, 1.2]}
  faults:
    - {kind: push, force: [0, 5, 0], start: 0.05}
