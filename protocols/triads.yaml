# The randomized triads of Breton (2013), section 2.2.2.
description: Leading, test and trailing trials; one survey of 42 test trials
task: triads

parameters:                 # a subject file or --set overrides these
  lever: left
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

test:                       # drawn without replacement; steps are in log10 units
  sweeps:
    - price: 4 s            # the frequency sweep
      frequency: {centre: $fhm, step: -0.1, at_most: $max_frequency}
      points: 9
      middle_twice: 5
    - price: {centre: $pe, step: 0.125}     # the price sweep
      frequency: $max_frequency
      points: 9
      middle_twice: 5
    - price: {from: 4 s, through: $pe, at: 7}   # the radial sweep
      frequency: {from: $max_frequency, through: $fhm, at: 7}
      points: 9
      middle_twice: 5

stop: {surveys: $surveys, after: 9 h}
