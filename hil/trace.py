"""The pins, as a Value Change Dump for GTKWave, PulseView and the like."""

from collections.abc import Mapping
from pathlib import Path
from string import ascii_letters

from chamber.errors import InputError


class Trace:
    def __init__(self, path: Path, levels: Mapping[str, bool]) -> None:
        try:
            self._file = path.open("w", encoding="ascii")
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        self._codes = {name: ascii_letters[n % 52] * (1 + n // 52) for n, name in enumerate(levels)}
        self._levels = dict(levels)
        self._written_ns: int | None = None
        self._file.write("$timescale 1ns $end\n$scope module box $end\n")
        self._file.writelines(f"$var wire 1 {c} {name} $end\n" for name, c in self._codes.items())
        self._file.write("$upscope $end\n$enddefinitions $end\n")

    def _move_to(self, time_us: float) -> None:
        if self._written_ns is None:
            values = "".join(f"{on:d}{self._codes[name]}\n" for name, on in self._levels.items())
            self._file.write(f"#0\n$dumpvars\n{values}$end\n")
            self._written_ns = 0
        if (time_ns := round(time_us * 1000)) > self._written_ns:
            self._written_ns = time_ns
            self._file.write(f"#{time_ns}\n")

    def change(self, time_us: float, signal: str, level: bool) -> None:
        """What comes before time 0 makes the first values."""
        if time_us < 0 and self._written_ns is None:
            self._levels[signal] = level
        else:
            self._move_to(time_us)
            self._file.write(f"{level:d}{self._codes[signal]}\n")

    def close(self, time_us: float) -> None:
        self._move_to(time_us)
        self._file.close()
