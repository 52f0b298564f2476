"""On the path of every Python that a test starts, this logs each host that it looks up or calls."""

import os
import sys


def log_hosts(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event == "import" and arguments[0] == "ultralytics":
        host = "watching"  # Proof that the hook reaches workers and the trainer.
    else:
        return
    with open(os.environ["HOSTS_LOG"], "a") as log:
        print(host, file=log)


sys.addaudithook(log_hosts)
