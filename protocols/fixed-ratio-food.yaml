# `feeder` can take the place of `train` in any protocol that has no primes or frequencies.
description: A pellet for every so many presses
task: free-operant

parameters:                 # a subject file or --set overrides these
  ratio: 5
  lever: left
  duration: 1 h

lever: $lever
feeder: 50 ms               # the pulse that works the dispenser
schedule: {kind: fixed-ratio, presses: $ratio}
condition: {cue: "off"}
duration: $duration
