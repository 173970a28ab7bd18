"""Read strategies and action values in the layouts that people save them in.

`formats` opens a file, `parts` finds what may be tables in it, and `reading` reads each of those.
For Sum21 it uses `grids`, `lists`, `arrays` and `mappings`, and for other games `general`.
"""
