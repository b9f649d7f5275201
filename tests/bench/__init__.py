"""Times Synapse beside hcom, as whole processes. Run `tests/sandbox python -m tests.bench`.

Only ratios from one run mean anything, so the contestants take turns sample by sample, with
/bin/true as the floor. A sample that did not do its work ends the run.
"""
