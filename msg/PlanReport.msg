# Published whenever the pursuit of a goal moves on.
builtin_interfaces/Time stamp
string mode
# A client's goal was reached only if it ends in `satisfied`.
string phase
string goal
# Counts the plans that were made for this goal.
uint32 generation
Candidate[] steps
# The current step, from 0.
uint32 step
uint32 failures
Reason[] reasons
# Whether this is the client's result.
bool is_final
# The whole record, as JSON.
string record_json
