extends: fr3_hand

sim: {scene: table_cube}

sensors:
  front:
    type: SENSOR_CAMERA
    pose: {translation: [0.85, 0.25, 0.45]}
    params: {image_width: 128, image_height: 96, fov_vertical_deg: 40, look_at: [0.45, 0, 0.08]}
