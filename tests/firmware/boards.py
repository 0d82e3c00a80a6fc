"""Building images for three microcontrollers and running them in emulators."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).parent / "board"
SMALL = ("-Os", "-ffunction-sections", "-fdata-sections")
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror")


def call(*command, folder=None):
    """All that the command prints. It must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


class Board(NamedTuple):
    toolchain: str
    flags: tuple[str, ...]
    startup: tuple[str | Path, ...]
    emulator: tuple[str, ...]  # the image's path comes last

    def compile(self, folder, *arguments):
        gcc = f"{self.toolchain}-gcc"
        return call(gcc, *self.flags, *SMALL, f"-I{SOURCES}", "-I.", *arguments, folder=folder)

    def link(self, folder, *arguments):
        image = folder / "image.elf"
        self.compile(folder, *arguments, *self.startup, "-Wl,--gc-sections", "-lm", "-o", image)
        return image

    def run(self, image, *options):
        """The bytes of each line that the image prints."""
        output = call(*self.emulator, image, *options)
        return [bytes.fromhex(line) for line in re.findall("<([0-9a-f]+)>", output)]

    def size(self, path):
        """The bytes of flash and of static RAM in an object or image."""
        text, data, bss = map(int, call(f"{self.toolchain}-size", path).split()[6:9])
        return text + data, data + bss

    def object_with(self, folder, source, function, *flags):
        """One function of a source and all that it needs, but for libraries."""
        self.compile(folder, *flags, "-c", source, "-o", "whole.o")
        kept = ("-r", "-nostdlib", f"-Wl,--gc-sections,-u,{function}")
        self.compile(folder, *kept, "whole.o", "-o", "kept.o")
        return folder / "kept.o"


def _cortex_m(machine, *flags):
    startup = (SOURCES / "cortex_m.c", "-nostartfiles", "--specs=nano.specs")
    quiet = ("-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none")
    return Board(
        "arm-none-eabi",
        ("-mthumb", *flags),
        (*startup, "-T", SOURCES / "cortex_m.ld"),
        ("qemu-system-arm", "-M", machine, *quiet, "-semihosting", "-kernel"),
    )


BOARDS = {
    "Cortex-M4": _cortex_m(
        "mps2-an386", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"
    ),
    "Cortex-M0": _cortex_m("microbit", "-mcpu=cortex-m0"),
    "ATmega328P": Board(
        "avr",
        ("-mmcu=atmega328p",),
        (SOURCES / "avr.c",),
        ("simavr", "-m", "atmega328p", "-f", "16000000"),
    ),
}


def write_rows(folder, rows):
    """`rows.h`, which holds an array's bytes in flash."""
    content = ",".join(map(str, rows.tobytes()))
    declaration = "static const uint8_t rows[] IN_FLASH __attribute__((aligned(8)))"
    (folder / "rows.h").write_text(f"{declaration} = {{{content}}};\n")
