# The second stage of training in Breton (2013), section 2.2.2.
description: Price rises from trial to trial, at the highest frequency
task: series

parameters:                 # a subject file or --set overrides these
  lever: left
  first_price: 4 s          # the thesis sets this for each rat
  step: 0.125

lever: $lever
train: {duration: 500 ms, pulse: 100 us}    # at the subject's current
schedule: hold              # held time adds up, across releases, to the price
blackout: 2 s               # lever in and trial clock stopped, after each reward
trial_length: {prices: 25, at_least: 25 s}

iti:
  duration: 10 s
  house_light: flash
  prime: {frequency: $max_frequency, before_end: 2 s}

series:                     # ten trials, the first two alike; steps are in log10 units
  price: {from: $first_price, step: $step}
  frequency: $max_frequency
  points: 9
  first_twice: yes

stop: {after: 4 h}
