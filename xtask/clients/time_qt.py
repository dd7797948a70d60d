"""The median time between the frames of a Qt Quick 3D scene, with no wait for the display."""

import os
import time
from pathlib import Path

from checking import np
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtQml import QQmlApplicationEngine
from PySide6.QtQuick import QQuickWindow

WARMING, TIMED = 10, 40
os.environ |= {"QSG_RHI_BACKEND": "vulkan", "QSG_NO_VSYNC": "1", "QSG_RENDER_LOOP": "basic"}
application = QGuiApplication()
engine = QQmlApplicationEngine(str(Path(__file__).with_name("quick3d.qml")))
[window] = engine.rootObjects()
assert isinstance(window, QQuickWindow)
swaps = []


def note_swap():
    swaps.append(time.perf_counter())
    if len(swaps) == WARMING + TIMED:
        application.quit()
    window.update()


window.frameSwapped.connect(note_swap, Qt.ConnectionType.QueuedConnection)
application.exec()
print("milliseconds:", 1000 * np.median(np.diff(swaps[WARMING:])))
