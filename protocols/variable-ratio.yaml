# Each press has the same chance, 1 / ratio, of being rewarded.
description: A train for a varying number of presses
task: free-operant

parameters:                 # a subject file or --set overrides these
  ratio: 5                  # the mean
  lever: left
  frequency: $max_frequency
  duration: 1 h

lever: $lever               # it stays out; presses during a train count for nothing
train: {duration: 500 ms, pulse: 100 us, frequency: $frequency}
schedule: {kind: variable-ratio, presses: $ratio}
condition: {cue: "off"}
duration: $duration
