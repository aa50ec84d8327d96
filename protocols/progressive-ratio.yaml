# The ratios are 1, 2, 4, 6, 9, 12, 15, 20 ... For equal steps, add `presses: 1, step: 2`.
description: Each train costs more presses, until the rat gives up
task: free-operant

parameters:                 # a subject file or --set overrides these
  give_up: 20 min           # this long without a reward ends the session
  lever: left
  frequency: $max_frequency
  duration: 3 h

lever: $lever               # it stays out; presses during a train count for nothing
train: {duration: 500 ms, pulse: 100 us, frequency: $frequency}
schedule: {kind: progressive-ratio, give_up: $give_up}
condition: {cue: "off"}
duration: $duration
