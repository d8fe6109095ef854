"""What is wrong and how it is said: errors, rules, findings and their places."""
