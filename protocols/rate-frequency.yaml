# The curve-shift procedure. Labs differ in its numbers, so each is a parameter.
description: Descending series of short, primed trials on fixed ratio 1
task: series

parameters:                 # a subject file or --set overrides these
  lever: left
  first_frequency: $max_frequency
  step: -0.05               # log10 units
  points: 15
  trial_length: 50 s
  series: 6

lever: $lever               # it stays out all trial; presses during a train earn nothing
train: {duration: 500 ms, pulse: 100 us}
schedule: {kind: fixed-ratio, presses: 1}
trial_length: $trial_length

iti:
  duration: 15 s
  prime: {trains: 5, every: 1 s, before_end: 10 s}    # at the coming trial's frequency

series:
  frequency: {from: $first_frequency, step: $step}
  points: $points

stop: {series: $series, after: 4 h}
