"""One module for each command, named after it, in any of these folders.

Its docstring is the help, `add_arguments(parser)` declares its options, and `run(arguments)` gives
the exit code. Heavy imports go inside `run`, since `acr --help` loads every module.
"""
