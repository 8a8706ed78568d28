"""What is stored. The schemas lie below the learners, and model files above them."""
