"""What happens within a trial on joints: reference paths, limits and costs."""
