"""The real firmware in the simavr emulator."""
