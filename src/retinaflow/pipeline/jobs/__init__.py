"""What each job does. workflow/scripts/ hands these functions their files."""
