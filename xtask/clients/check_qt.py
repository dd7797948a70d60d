"""Qt Quick 3D: a window shows a lit red sphere over a grey floor, under a blue sky."""

import sys
from pathlib import Path

from checking import assert_close, find, report_device, watch


def check(screen):
    sky, sphere, floor = screen[20, 400], screen[300, 400], screen[595, 400]
    assert_close(sky, [0, 0, 255], 1)
    assert sphere[0] > 128 > 4 * int(sphere[1:].max()), f"the sphere is {sphere}"
    assert_close(floor, floor.max(), 1)
    assert floor.max() > 64, f"the floor is {floor}"


VIEWER = """
import sys
from PySide6 import QtGui, QtQml
application, engine = QtGui.QGuiApplication(), QtQml.QQmlApplicationEngine(sys.argv[1])
application.exec()
"""
command = [sys.executable, "-c", VIEWER, Path(__file__).with_name("quick3d.qml")]
printed = watch(command, check, QSG_RHI_BACKEND="vulkan", QSG_INFO="1")
report_device(find(r"Physical device 0: '(.*)'", printed))
