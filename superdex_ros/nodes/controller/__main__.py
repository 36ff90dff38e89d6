from superdex_ros.nodes import entry

entry.controller()
