"""What runs on a schedule: tasks for the agent, reminders and watches. Each is a numbered job."""
