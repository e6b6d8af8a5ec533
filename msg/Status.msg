# The gate's state. It is published ten times a second, and doubles as the heartbeat.
builtin_interfaces/Time stamp
# Differs after each restart.
string run
bool active
bool shadow
bool latched
# SHA-256 of the policy in force.
string policy
# Everything that now keeps the robot from driving or acting.
Reason[] holds
# How many questions wait for the operator.
uint32 pending
# The whole record, as JSON: facts, observations and activities too.
string record_json
