"""The queue: a folder and a process for each job."""
