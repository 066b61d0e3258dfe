"""What ``audit`` adds to the crowd model: known answers, opinions, and its tables and page."""
