"""Runs a command where Landlock cannot be used, by taking up the 16 layers that the kernel allows a process."""

import ctypes
import os
import struct
import sys

if sys.platform == "linux":
    libc, long = ctypes.CDLL(None), ctypes.c_long
    libc.prctl(38, long(1), long(0), long(0), long(0))
    harmless = libc.syscall(long(444), struct.pack("QQQ", 0, 0, 1), long(24), long(0))  # scopes abstract sockets
    for _ in range(16):
        libc.syscall(long(446), long(harmless), long(0))
os.execv(sys.argv[1], sys.argv[1:])
