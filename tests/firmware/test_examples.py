"""The Arduino sketch and the CMake project, built and run."""

import subprocess
import sysconfig

from firmware.boards import BOARDS, call
from support import commands, needs

EXAMPLES = needs.ROOT / "examples"
SKETCH = EXAMPLES / "arduino" / "iris_serial"


def test_the_sketchs_header_is_what_its_command_makes(tmp_path):
    commands.run("export", SKETCH / "iris.tree", "-o", tmp_path / "iris.h")
    assert (tmp_path / "iris.h").read_text() == (SKETCH / "iris.h").read_text()


def test_the_sketch_runs_on_an_uno(tmp_path):
    needs.tool("simavr")
    call(
        needs.tool("arduino-builder"),
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-tools", "/usr/bin", "-fqbn", "arduino:avr:uno", "-build-path", tmp_path),
        # Debian 12's avr-gcc lacks this macro in C++, and Arduino's own String class needs it.
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
        SKETCH / "iris_serial.ino",
    )
    emulator = [*BOARDS["ATmega328P"].emulator, tmp_path / "iris_serial.ino.elf"]
    with subprocess.Popen(["timeout", "600", *emulator], stderr=subprocess.PIPE) as sketch:
        printed = next((line for line in sketch.stderr if b"Iris" in line), b"")
        sketch.terminate()  # a sketch never ends
    assert b"Iris-virginica" in printed


def test_the_cmake_project(tmp_path):
    programs = f"-DCMAKE_PROGRAM_PATH={sysconfig.get_path('scripts')}"
    call(needs.tool("cmake"), "-S", EXAMPLES / "cmake", "-B", tmp_path, programs)
    call("cmake", "--build", tmp_path)
    assert call(tmp_path / "fan") == "30 C: off\n50 C: slow\n70 C: fast\n"
