# The lever is out, and presses are logged. Nothing is delivered, so no stimulator is needed.
description: Presses earn nothing
task: free-operant

parameters:                 # a subject file or --set overrides these
  lever: left
  duration: 1 h

lever: $lever
schedule: extinction
condition: {cue: "off"}
duration: $duration
