# For diagnostic_aggregator, which rqt_robot_monitor reads. It covers the nodes of every namespace.
/**:
  ros__parameters:
    path: superdex_ros
    other_as_errors: false
    controller:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Controller
      contains: ["controller: "]
      timeout: 3.0
    others:
      type: diagnostic_aggregator/GenericAnalyzer
      path: Robot
      contains: ["controller_manager: ", "sim: ", "policy: "]
      timeout: 3.0
