"""Drives the real agent CLIs, in tmux, against a scripted model.

world       a scratch home with Synapse set up in it; opens sessions
session     one running CLI: what is typed into it and what its model is sent
script      what the model can be told to do, whatever the host
model       the server that plays scripts and records requests
protocols/  the vendors' wire formats
hosts/      how each CLI is configured, launched and read
synapse     the binary under test, as the operator or a script runs it
terminal, processes, waiting
"""
