extends: fr3

controllers:
  arm:
    type: joint_pid:JointPid  # module:Class, from beside this file
    params:
      kp: [400, 400, 400, 400, 150, 100, 50]
      ki: [800, 800, 800, 800, 300, 200, 100]
      kd: [30, 30, 30, 30, 8, 6, 3]
