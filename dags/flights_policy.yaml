# For the examples that ask whether a month is like January. They learn no seasons, so July blocks.
time: off
target: late
# Each side is one month, so these always differ.
ignore: [month, scheduled_at]
