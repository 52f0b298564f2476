"""Watch a video for drift: python monitor_video.py best.onnx line.mp4 drifted/monitor.json

The model is an Ultralytics export with its own NMS: `yolo export format=onnx nms=True`.
"""

import sys

import cv2
import numpy as np
import onnxruntime

from probe_assets import Monitor

model, video, profile = sys.argv[1:]
session = onnxruntime.InferenceSession(model)
[source] = session.get_inputs()


def detect(frame):
    """Rows of x1 y1 x2 y2 confidence class, in the frame's own pixels."""
    (height, width), (high, wide) = source.shape[2:], frame.shape[:2]
    zoom = min(height / high, width / wide)
    small = cv2.resize(frame, (round(wide * zoom), round(high * zoom)))
    top, left = (height - small.shape[0]) // 2, (width - small.shape[1]) // 2
    canvas = np.full((height, width, 3), 114, np.uint8)
    canvas[top : top + small.shape[0], left : left + small.shape[1]] = small
    blob = cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True)
    rows = session.run(None, {source.name: blob})[0][0]
    rows[:, :4] = (rows[:, :4] - (left, top, left, top)) / zoom
    return rows


monitor = Monitor.load(profile, keep_in="worth-labelling")
capture, has_drifted = cv2.VideoCapture(video), False
while (frame := capture.read()[1]) is not None:
    status = monitor.update(frame, detect(frame))
    if status.drifted and not has_drifted:
        print(f"Drift at frame {monitor.state['frames']}: {monitor.state['causes']}")
    has_drifted = status.drifted
print(monitor.state)
