"""The nodes and the three rigs. The only package that imports rclpy."""
