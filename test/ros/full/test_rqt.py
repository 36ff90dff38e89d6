import importlib.util
import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(not importlib.util.find_spec("rqt_gui_py"), reason="rqt is not installed")
def test_the_plugin_uses_the_qt_that_rqt_has_loaded():
    code = """
from python_qt_binding.QtWidgets import QWidget
from superdex_ros.monitor.plugin import MonitorWidget
assert issubclass(MonitorWidget, QWidget)
"""
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"QT_QPA_PLATFORM": "offscreen"}, check=True)
