"""The types that learners and rigs exchange."""
