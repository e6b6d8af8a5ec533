# A decision waits for these facts and observation subjects.
builtin_interfaces/Time stamp
string decision
string[] wanted
