"""Labelled images in, validated: YOLO, COCO and Pascal VOC behind one `Dataset`."""
