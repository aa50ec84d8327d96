"""The hidden states of Breton 2013, chapter 5. `fit.fit_states` is the way in."""
