"""An installation's models, for the services that publish them and those that run them."""
