"""Compile Numba kernels once, safely for many jobs that share a disk."""

import fcntl
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

inline = numba.njit(inline="always", error_model="numpy")
# For functions that allocate nothing: counting references to their arrays would cost more than their work.
helper = numba.njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """An entry point into compiled code: cached on disk, and free of the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # nowhere to write: compile in each process
        return compiled
    lock_path = Path(compiled.stats.cache_path) / f"{function.__name__}.lock"
    compile_for = compiled.compile

    # Numba updates its cache index without a lock, so jobs that start together can corrupt it.
    @functools.wraps(compile_for)
    def compile_in_turn(signature: Any) -> Any:
        with lock_path.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return compile_for(signature)

    compiled.compile = compile_in_turn
    return compiled
