"""The monitor's window. It draws a `View`, and decides nothing."""

import time
from collections.abc import Callable

from qtpy import QtCore, QtWidgets

from superdex_ros.monitor.model import BUTTONS, JOINT_COLUMNS, MonitorModel

_COLOURS = {"ok": "#1b7a34", "warn": "#a86400", "error": "#b71c1c", "stale": "#5f6368"}
_REFRESH_MS = 100


def _label() -> QtWidgets.QLabel:
    """Fault reasons hold users' text, which Qt would otherwise read as HTML."""
    label = QtWidgets.QLabel()
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(QtCore.Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    return label


class _ModeBox(QtWidgets.QComboBox):  # type: ignore[misc]
    """A list that only a click can change. A stray key or turn of the wheel must not make the arm limp."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)

    def wheelEvent(self, event: QtCore.QEvent) -> None:
        event.ignore()


class MonitorWidget(QtWidgets.QWidget):  # type: ignore[misc]
    """Shows the selected controller, and passes on clicks."""

    def __init__(self, model: MonitorModel, request: Callable[[str], None], set_mode: Callable[[str], None]) -> None:
        """`request` is given the key of a button that was pressed, and `set_mode` the mode that was chosen."""
        super().__init__()
        self.setWindowTitle("superdex_ros monitor")
        self._model = model
        self.nodes = QtWidgets.QComboBox()
        self.nodes.textActivated.connect(lambda name: setattr(model, "selected", name))
        self.modes = _ModeBox()
        self.modes.textActivated.connect(set_mode)
        mode_row = QtWidgets.QFormLayout()
        mode_row.addRow("Mode:", self.modes)
        self.headline, self.detail, self.facts, self.reply = _label(), _label(), _label(), _label()
        self.table = QtWidgets.QTableWidget(0, len(JOINT_COLUMNS))
        self.table.setHorizontalHeaderLabels(JOINT_COLUMNS)
        self.table.horizontalHeader().setSectionResizeMode(QtWidgets.QHeaderView.ResizeMode.Stretch)
        self.table.horizontalHeader().setSectionResizeMode(0, QtWidgets.QHeaderView.ResizeMode.ResizeToContents)
        self.table.verticalHeader().hide()
        self.table.setEditTriggers(QtWidgets.QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.setMinimumSize(560, 250)
        self.buttons = {key: QtWidgets.QPushButton(text) for key, text in BUTTONS.items()}
        row = QtWidgets.QHBoxLayout()
        for key, button in self.buttons.items():
            button.clicked.connect(lambda _=False, key=key: request(key))
            # A stray space bar must not start the arm.
            button.setFocusPolicy(QtCore.Qt.FocusPolicy.NoFocus)
            row.addWidget(button)
        self.buttons["stop"].setStyleSheet(
            f"QPushButton:enabled {{ background: {_COLOURS['error']}; color: white; font-weight: bold }}"
        )
        layout = QtWidgets.QVBoxLayout(self)
        layout.addWidget(self.nodes)
        layout.addWidget(self.headline)
        layout.addLayout(row)  # above what changes in height, so that Stop never moves
        layout.addLayout(mode_row)
        for widget in (self.detail, self.facts, self.table, self.reply):
            layout.addWidget(widget)
        self.timer = QtCore.QTimer(self)
        self.timer.timeout.connect(self.refresh)
        self.timer.start(_REFRESH_MS)
        self.refresh()

    def refresh(self) -> None:
        view, names = self._model.view(time.monotonic()), self._model.controllers()
        if names != [self.nodes.itemText(index) for index in range(self.nodes.count())]:
            self.nodes.clear()
            self.nodes.addItems(names)
            self.nodes.setCurrentText(self._model.selected)
        if list(view.modes) != [self.modes.itemText(index) for index in range(self.modes.count())]:
            self.modes.clear()
            self.modes.addItems(list(view.modes))
        self.modes.setEnabled(len(view.modes) > 1)
        if not self.modes.view().isVisible():  # it shows the node's mode, and not one that was refused
            self.modes.setCurrentText(view.mode)
        self.headline.setText(view.headline)
        self.headline.setStyleSheet(
            f"background: {_COLOURS[view.level]}; color: white; font-weight: bold; padding: 6px"
        )
        self.detail.setText(view.detail)
        self.detail.setVisible(bool(view.detail))
        self.facts.setText("\n".join(f"{name}: {text}" for name, text in view.facts.items()))
        self.reply.setText(view.reply)
        for key, button in self.buttons.items():
            button.setEnabled(key in view.enabled)
        self.table.setRowCount(len(view.joints))
        for row, cells in enumerate(view.joints):
            for column, text in enumerate(cells):
                item = QtWidgets.QTableWidgetItem(text)
                if column:
                    item.setTextAlignment(QtCore.Qt.AlignmentFlag.AlignRight | QtCore.Qt.AlignmentFlag.AlignVCenter)
                self.table.setItem(row, column, item)
