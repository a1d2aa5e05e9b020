"""Episodes that are text: their columns, their groups, and searching them."""
