# One sentence about the scene. It replaces the last one from the same source on the same subject.
std_msgs/Header header
string subject
string text
# Zero takes the lifetime that the policy gives this source.
builtin_interfaces/Duration lifetime
