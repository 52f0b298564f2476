# Known failures that the gate accepts. Give each an `id`, or an `image` and perhaps an `object`:
#
#   - image: test/images/bench-17.jpg
#     object: 3
#     reason: The label is loose.
waivers: []
