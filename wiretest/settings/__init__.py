"""Settings, read and checked in one place for pytest, `Session`, `load` and every command."""
