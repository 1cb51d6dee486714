"""The `direct` rig: the tuner itself runs the controller, between two topics."""
