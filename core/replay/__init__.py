"""Playing a kept training episode again, checked against its digest."""
