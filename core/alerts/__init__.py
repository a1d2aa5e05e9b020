"""What is worth telling someone who is not looking, and the ways of telling them."""
