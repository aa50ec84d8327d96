description: Two minutes of concurrent VI, with an unsignalled change
task: concurrent-vi
train: {duration: 500 ms, pulse: 100 us, frequency: 126 Hz}
duration: 2 min
vi: {left: 7.1 s, right: 62.5 s}
change: {earliest: 40 s, latest: 80 s, left: 62.5 s, right: 7.1 s}
