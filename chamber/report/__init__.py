"""`chamber report`: one page of figures and tables. `contents.py` and `subjects.py` list its
sections."""
