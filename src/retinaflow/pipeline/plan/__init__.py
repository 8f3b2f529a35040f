"""What a run consists of: its jobs, what each is given, and which needs which."""
