# The Neato's bags do not define this type, so an audit finds it here, beside the policy.
int8 left_front
int8 left_side
int8 right_front
int8 right_side
