"""The sheets of a class, and their columns."""

GRADES, MARKS, CODE = "Grades", "Marks", "Code"
SCORES = ("expected_return", "regret", "wrong_cells", "mse", "likely_rule")
FOLDER_COLUMNS = ("file", *SCORES, "table", "method", "score", "notes", "error")
ENVIRONMENT_COLUMNS = ("file", "episode_return", *FOLDER_COLUMNS[1:])
TABLE_COLUMNS = (
    *("id", "name", "variant", "method", "score", "textbook_score", "textbook_low"),
    *("below_textbook", "stick_score", *SCORES, "file", "table", "identical_to", "fits_variant"),
    *("notes", "error", "hits_found", "hits_low", "same_as", "flags", "strategy", "fingerprint"),
)
CODE_COLUMNS = (
    *("id", "name", "variant", "method", "verdict", "details", "game_fault", "file", "mentions"),
    "fingerprint",
)
MARK_COLUMNS = ("id", "name", "variant", "mark", "to_do", "comment_to_student")
"""A column for each item of the rubric follows, and then these."""
LAST_MARK_COLUMNS = ("typed", "upload_as", "by_rubric")
NUMBERS = (
    *("score", "textbook_score", "textbook_low", "stick_score", "expected_return", "regret"),
    *("wrong_cells", "mse", "hits_found", "hits_low"),
)
