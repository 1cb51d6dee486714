"""The race: robot trials and trips of the learners and their rivals, on simulated arms."""
