"""Protocol, subject and rig files: YAML to checked models to a plan."""
