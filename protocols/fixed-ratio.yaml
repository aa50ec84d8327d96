# For food in place of stimulation, see fixed-ratio-food.
description: A train for every so many presses
task: free-operant

parameters:                 # a subject file or --set overrides these
  ratio: 5
  lever: left
  frequency: $max_frequency
  duration: 1 h

lever: $lever               # it stays out; presses during a train count for nothing
train: {duration: 500 ms, pulse: 100 us, frequency: $frequency}
schedule: {kind: fixed-ratio, presses: $ratio}
condition: {cue: "off"}
duration: $duration
