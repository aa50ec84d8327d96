# Gallistel, Mark, King and Latham (2001), Procedure. From a lever's last reward, a coin is tossed
# once a second until it arms that lever. The reward then waits until the lever is down.
description: Two levers, each on a variable interval
task: concurrent-vi

train: {duration: 500 ms, pulse: 100 us, frequency: 126 Hz}
duration: 2 h               # on the schedule clock, which stops during each train

parameters:                 # a subject file or --set overrides these
  vi_left: 12.82 s          # 9.4 rewards a minute: 7.1/62.5, 8.55/25.64 or 12.82/12.82 s
  vi_right: 12.82 s
  vi_left_after: none       # set either of these for an unsignalled change
  vi_right_after: none

vi: {left: $vi_left, right: $vi_right}
change:                     # at a uniform time within the middle 80 minutes
  earliest: 20 min
  latest: 100 min
  left: $vi_left_after
  right: $vi_right_after
