# Table 1 of Gallistel et al. (2001). Side 1 is the left lever. The defaults are subject A's;
# give the others' in their subject files. 1/4 is left 31.9 s, right 7.98 s, and 4/1 its mirror.
#
#   subject   stable   shifted   third and fourth
#   A, K      1/1      1/4       relative, overall
#   B         1/1      4/1       overall, relative
#   D         1/4      4/1       relative, overall
#   E         1/4      4/1       overall, relative
#   Rx        1/1      4/1       relative, overall; first_sessions: 36.5
description: Six phases of stable and of changing rates

parameters:
  stable_left: 12.82 s
  stable_right: 12.82 s
  shifted_left: 31.9 s
  shifted_right: 7.98 s
  third: concurrent-vi-relative
  fourth: concurrent-vi-overall
  first_sessions: 33.5

phases:
  - name: stable
    protocol: concurrent-vi
    set: {vi_left: $stable_left, vi_right: $stable_right}
    until: {sessions: $first_sessions}    # the next begins, unsignalled, halfway through a session
  - name: shifted
    protocol: concurrent-vi
    set: {vi_left: $shifted_left, vi_right: $shifted_right}
    until: {sessions: 20.5}
  - {protocol: $third, until: {sessions: 20}}
  - {protocol: $fourth, until: {sessions: 20}}
  - name: stable again
    protocol: concurrent-vi
    set: {vi_left: $stable_left, vi_right: $stable_right}
    until: {sessions: 33.5}
  - name: shifted again
    protocol: concurrent-vi
    set: {vi_left: $shifted_left, vi_right: $shifted_right}
    until: {sessions: 20.5}
