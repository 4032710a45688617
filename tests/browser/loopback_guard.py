"""`python -m tests.browser.loopback_guard MODULE ARGUMENTS...` runs a module that may use loopback
only. Any other connection or name lookup is prevented, and ends the process with status 99."""

import os
import runpy
import sys

LOOPBACK_HOSTS = {"localhost", "127.0.0.1", "::1"}


def check_event(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in LOOPBACK_HOSTS:
        os._exit(99)


if __name__ == "__main__":
    sys.addaudithook(check_event)
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
