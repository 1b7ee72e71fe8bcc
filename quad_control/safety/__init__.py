"""Flight state, authority and failsafes."""
