# One way to do a task.
string skill
# The skill's parameters, as a JSON object. Empty for none.
string params_json
# The proposer's words for it.
string action
# Names it in the decision. Empty takes the skill's name.
string id
# Numbers that value preferences read, as a JSON object. Empty for none.
string metrics_json
