# Published whenever a proposal waits, moves on or ends. The last with an id is complete.
string ALLOW=allow
string DENY=deny
string HOLD=hold

builtin_interfaces/Time stamp
string id
string proposer
string task
string phase
# `allow` only once the action is dispatched, or would be in a preview or in shadow mode.
string verdict
# Whether this is the proposer's result.
bool is_final
Reason[] reasons
# What was allowed, and whether it is the gate's substitute for the proposer's own candidates.
Candidate selected
bool substituted
# Whether S1 was unsure.
bool escalated
# Facts and subjects that would lift a hold.
string[] missing
string hash
# Of a dispatched action: sent, succeeded, failed, stopped or unknown. Empty until it ends.
string outcome
# The whole record, as JSON: every option, check, review and stage.
string record_json
