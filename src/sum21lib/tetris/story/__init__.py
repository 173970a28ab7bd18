"""The Tetris report: its runs, figures, tables and sentences."""
