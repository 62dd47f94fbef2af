"""Speech to text with Whisper, in a child process. Its libraries are the `voice` extra."""
