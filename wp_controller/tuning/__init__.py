"""The tuning loop, and what it keeps on disk. It knows a plant only as a Rig."""
