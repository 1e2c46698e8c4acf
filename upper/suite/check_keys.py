"""The keys that hold checks, and where each belongs."""

EXPECT_KEYS = (
    "must_contain must_not_contain must_contain_any exit_code files_exist files_not_exist golden_file file_contains"
)
# In the order in which skill-up picks one, when a rule sets several.
MATCHERS = (
    "output_contains output_matches exit_code tool_called files_exist files_not_exist "
    "turn_response_contains turn_response_not_contains tool_called_in_turn tool_not_called_in_turn"
)
PLACES = {
    **dict.fromkeys(MATCHERS.split(), "in the `success` or `failure` list of a `rule_based` judge"),
    **dict.fromkeys(EXPECT_KEYS.split(), "under `expect`"),
    **dict.fromkeys(("success", "failure", "criteria", "script_path"), "under `judge`"),
    **dict.fromkeys(("judge", "judges"), "at the top of a case file or of eval.yaml"),
    "expect": "at the top of a case file, or under `cases.defaults`",
    "post_condition": "in a turn",
}
