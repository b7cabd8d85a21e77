"""Keeps the server's memory near what it uses. Only glibc needs this."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def use_one() -> None:
    """Each run has a new thread, which would get a heap of its own. Call this before any thread starts, as
    one does when pandas is imported: runs go on using every heap made before."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    """Freed gaps would otherwise never go back to the system."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
