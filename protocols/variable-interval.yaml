# The intervals are exponential, and run from the end of the last reward.
description: A train for the first press after a varying interval
task: free-operant

parameters:                 # a subject file or --set overrides these
  interval: 30 s            # the mean
  lever: left
  frequency: $max_frequency
  duration: 1 h

lever: $lever               # it stays out; presses during a train count for nothing
train: {duration: 500 ms, pulse: 100 us, frequency: $frequency}
schedule: {kind: variable-interval, interval: $interval}
condition: {cue: "off"}
duration: $duration
