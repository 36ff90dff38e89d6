<library path=".">
  <class name="MonitorPlugin" type="superdex_ros.monitor.plugin.MonitorPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>State, faults, rates and joints of a superdex_ros controller, with stop and lifecycle buttons.</description>
    <qtgui>
      <group>
        <label>Robot Tools</label>
        <icon type="theme">folder</icon>
      </group>
      <label>superdex_ros Monitor</label>
      <icon type="theme">utilities-system-monitor</icon>
      <statustip>Watch and stop a superdex_ros controller.</statustip>
    </qtgui>
  </class>
</library>
