# The worked example of a task in Python: see drl.py.
description: Differential reinforcement of low rates
task: python
script: drl.py

parameters:
  wait: 5 s

channels: [lever_left, extend_left]
train: {duration: 500 ms, pulse: 100 us, frequency: $max_frequency}
settings: {wait_us: $wait}  # the script gets 5000000
stop: {after: 30 min}
