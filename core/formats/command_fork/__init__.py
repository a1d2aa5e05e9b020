"""The record that Rollscope leaves in the folder of a fork that the user's own command trains."""
