# The overall condition of Gallistel et al. (2001). Each session begins with rates other than the
# last, and has one unsignalled change.
description: The sum of the rates changes between and within sessions, at 1:1
task: concurrent-vi

train: {duration: 500 ms, pulse: 100 us, frequency: 126 Hz}
duration: 2 h               # on the schedule clock, which stops during each train

vi_choices:
  - {left: 57.14 s, right: 57.14 s}     # 2.1 rewards a minute
  - {left: 20 s, right: 20 s}           # 6
  - {left: 12.82 s, right: 12.82 s}     # 9.4
  - {left: 6.67 s, right: 6.67 s}       # 18
change: {earliest: 20 min, latest: 100 min}
