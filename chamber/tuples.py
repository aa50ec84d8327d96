"""A quick way to make a NamedTuple, for code that does so at each of an animal's moves."""

make = tuple.__new__
"""`make(Edge, (time_us, input, on))` is `Edge(time_us, input, on)` in half the time. It takes every
field, in order, and checks nothing."""
