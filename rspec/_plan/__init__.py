"""What a change to a site would cost, and whether a job can run there."""
