# The config under test: an FR3 with gentler gains than the profile's.
extends: fr3

controllers:
  arm:
    params:
      kp: [400, 400, 400, 400, 150, 100, 50]
