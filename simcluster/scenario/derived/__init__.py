"""What a scenario implies for a job: fault rates, checkpoint costs, intervals and recoveries."""
