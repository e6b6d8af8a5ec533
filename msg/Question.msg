# A proposal that waits for the operator.
string ticket
string hash
# The policy's account of what would be sent.
string description
# Why it is asked.
Reason[] reasons
# All that the hash covers, as JSON.
string record_json
