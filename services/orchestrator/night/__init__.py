"""Unattended work: its report and its schedules."""
