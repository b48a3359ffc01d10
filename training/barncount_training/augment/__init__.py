"""Training crops, varied enough that a few farms stand in for many."""
