# A named cause. `code` and `subject` identify it; `detail` is for people.
string code
string subject
string detail
# What would lift it, where anything would.
string remedy
