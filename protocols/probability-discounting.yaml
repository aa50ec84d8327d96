# Certain against risky rewards: Breton (2013), section 2.2.2. This is one phase of that
# experiment; probability-study strings the four together.
description: Triads with a certain and a risky copy of the sweeps; 84 test trials a survey
task: triads

parameters:                 # a subject file or --set overrides these
  risky_probability: 0.75   # or 0.5
  risky_lever: right
  certain_lever: other      # the one that is not risky; name the same side for one lever
  surveys: 1                # a session ends when it has finished this many

lever: $certain_lever       # of the certain, leading and trailing trials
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
  conditions:               # a risky copy has its prices shifted by log10(probability)
    - {probability: 1, cue: steady}
    - {probability: $risky_probability, lever: $risky_lever, cue: flash}

stop: {surveys: $surveys, after: 9 h}
