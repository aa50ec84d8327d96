# The subjective-price study in Breton (2013), section 3.2.1.3.
description: Triads with nine sweeps of 14 points, down to very short prices
task: triads

parameters:                 # a subject file or --set overrides these
  lever: left
  shortest_blackout: 2 s    # of the 0.125 s sweep: 4 s for a rat that the trains slow down
  frequencies: {centre: $fhm, step: -0.05, at_most: $max_frequency}
  surveys: 1                # a session ends when it has finished this many

lever: $lever
train: {duration: 500 ms, pulse: 100 us}    # at the subject's current
schedule: hold              # held time adds up, across releases, to the price
blackout: 2 s               # lever in and trial clock stopped, after each reward
trial_length: {prices: 25, at_least: 25 s}

iti:
  duration: 10 s
  house_light: flash
  prime: {frequency: $max_frequency, before_end: 2 s}

leading: {frequency: $max_frequency, price: 1 s}
trailing: {frequency: 10 Hz, price: 1 s}

test:                       # the outer two steps at each end are twice as wide
  sweeps:
    - {price: 0.125 s, frequency: $frequencies, points: 14, wide_ends: 2, blackout: $shortest_blackout}
    - {price: 0.25 s, frequency: $frequencies, points: 14, wide_ends: 2}
    - {price: 0.5 s, frequency: $frequencies, points: 14, wide_ends: 2}
    - {price: 1 s, frequency: $frequencies, points: 14, wide_ends: 2}
    - {price: 2 s, frequency: $frequencies, points: 14, wide_ends: 2}
    - {price: 4 s, frequency: $frequencies, points: 14, wide_ends: 2}
    - {price: 8 s, frequency: $frequencies, points: 14, wide_ends: 2}
    - {price: {centre: $pe, step: 0.075}, frequency: $max_frequency, points: 14, wide_ends: 2}
    - price: {from: 4 s, through: $pe, at: 12}      # the radial sweep
      frequency: {from: $max_frequency, through: $fhm, at: 12}
      points: 14
      wide_ends: 2

stop: {surveys: $surveys, after: 9 h}
