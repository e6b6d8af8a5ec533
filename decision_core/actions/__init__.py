"""The action lane: S0, ranking, review, permit, commit, recheck, dispatch and supervision."""
