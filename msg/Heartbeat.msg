# From a node that has no other periodic message, at 10 Hz.
builtin_interfaces/Time stamp
string sender            # new for each process
string node              # camera or policy
