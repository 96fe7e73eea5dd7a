"""The functions that Python callers use. Given objects, they work in memory and write no file."""
