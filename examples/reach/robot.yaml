extends: fr3

rates: {goal: 20}

actions:
  parts:
    arm: {type: relative_joint_position, joints: [fr3_joint1, fr3_joint2, fr3_joint4], scale: 0.03}

policy:
  file: reach.onnx  # written by train.py
  metadata: false
  observations:
    joints: {source: joint_position, joints: [fr3_joint1, fr3_joint2, fr3_joint4]}
    tool: {source: tool_position}
    target: {source: topic, topic: target, size: 3}
