# The relative condition of Gallistel et al. (2001). Each session begins with rates other than the
# last, and has one unsignalled change. The paper ordered the changes by size; here they are drawn.
description: The ratio of rates changes between and within sessions
task: concurrent-vi

train: {duration: 500 ms, pulse: 100 us, frequency: 126 Hz}
duration: 2 h               # on the schedule clock, which stops during each train

vi_choices:                 # 9.4 rewards a minute in all
  - {left: 7.1 s, right: 62.5 s}        # 9:1
  - {left: 8.55 s, right: 25.64 s}      # 3:1
  - {left: 12.82 s, right: 12.82 s}
  - {left: 25.64 s, right: 8.55 s}
  - {left: 62.5 s, right: 7.1 s}
change: {earliest: 20 min, latest: 100 min}
