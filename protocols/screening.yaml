# Screening for self-stimulation: Breton (2013), section 2.2.2. The 30 minutes are those of
# Gallistel et al. (2001).
description: Every press earns a train
task: free-operant

parameters:                 # a subject file or --set overrides these
  lever: left
  frequency: $max_frequency
  duration: 30 min

lever: $lever               # it stays out; presses during a train count for nothing
train: {duration: 500 ms, pulse: 100 us, frequency: $frequency}
schedule: {kind: fixed-ratio, presses: 1}
condition: {cue: "off"}
duration: $duration
