names:
- screw
- noscrew
- holder
test: test/images
train: train/images
