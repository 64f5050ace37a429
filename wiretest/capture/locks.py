"""A lock for module state that stays usable in a forked child."""

import os
import threading


def fork_safe_lock() -> threading.Lock:
    """Make a lock that is free after a fork, since the thread that held it does not exist in the child."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: lock.release() if lock.locked() else None)
    return lock
