# The four phases of Breton (2013), section 2.2.2. Each goes on until the experimenter has judged
# eight surveys stable, and says so:
#     chamber phase probability-study --subject FILE --to next
description: The four probability phases, with a switch of levers halfway

parameters:
  first_risky_lever: right
  second_risky_lever: left

phases:
  - name: P1vp75
    protocol: probability-discounting
    set: {risky_probability: 0.75, risky_lever: $first_risky_lever}
    until: experimenter
  - name: P1vp5
    protocol: probability-discounting
    set: {risky_probability: 0.5, risky_lever: $first_risky_lever}
    until: experimenter
  - name: P1vp5sw
    protocol: probability-discounting
    set: {risky_probability: 0.5, risky_lever: $second_risky_lever}
    until: experimenter
  - name: P1vp75sw
    protocol: probability-discounting
    set: {risky_probability: 0.75, risky_lever: $second_risky_lever}
    until: experimenter
