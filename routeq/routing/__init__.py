"""The router and its answers.

A question passes from `router` to `stops` (which streets stand for the places), `legs` (from one to
the next) and the learner, under the costs of `conditions`. `way_out` starts it inside a closure.
"""
