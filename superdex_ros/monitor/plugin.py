"""What rqt loads."""

import os
from typing import Any

from rqt_gui_py.plugin import Plugin

from superdex_ros.monitor.link import MonitorLink
from superdex_ros.monitor.model import MonitorModel

# rqt sets this to a name that qtpy refuses. Without it, qtpy takes the binding that rqt has loaded.
os.environ.pop("QT_API", None)
from superdex_ros.monitor.widget import MonitorWidget


class MonitorPlugin(Plugin):  # type: ignore[misc]
    """Joins the monitor's model, window and topics inside rqt."""

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName("SuperdexMonitor")
        model = MonitorModel()
        self._link = MonitorLink(context.node, model)
        self._widget = MonitorWidget(model, self._link.request, self._link.set_mode)
        self._widget.setObjectName("SuperdexMonitorWidget")
        context.add_widget(self._widget)

    def shutdown_plugin(self) -> None:
        self._widget.timer.stop()
        self._link.close()
