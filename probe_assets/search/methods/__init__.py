"""Search methods. Each is a file with `start(task)`, and its name in `MethodName`."""
