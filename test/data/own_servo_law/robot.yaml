extends: ur5e_position

sensors:
  wrist:
    type: WRIST_WRENCH
    link: tool0
    topic: force_torque_sensor_broadcaster/wrench  # the UR driver's; the sim node publishes there too
    params: {cutoff: 30}

controllers:
  arm: {type: admittance:Admittance}

sim:
  faults:  # something to give way to: 20 N / 400 N/m is 5 cm
    - {kind: push, force: [20, 0, 0], start: 1}
