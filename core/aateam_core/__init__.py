"""What the server, the clients and the simulators share."""
