# Stand-ins for the extensions that bitkit replaces.
