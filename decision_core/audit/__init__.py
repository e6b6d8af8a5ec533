"""Looking back: audits of ordinary bags, and the replay and explanation of journals."""
